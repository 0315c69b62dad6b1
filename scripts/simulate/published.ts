/** Watches every drive, so that a published commit cannot be replaced on any node, however briefly, without being seen. */
import { decodeTrusted, hashOf } from '../../src/protocol/codec.js';
import type { CommitBody, Head } from '../../src/protocol/commit.js';
import type { LogId } from '../../src/protocol/ids.js';
import type { Signed } from '../../src/protocol/signed.js';
import { commitKey } from '../../src/state/tails.js';
import type { Machine } from '../../test/sim/machine.js';
import type { Findings } from './findings.js';

const HEAD_KEY = /^([^/]+)\/heads\/[^/]+\/(.+)$/;

export class Published {
  /** For each log, the hash that was first published in each place. */
  readonly #hashes = new Map<string, string[]>();
  readonly #heads = new Map<string, Head>();

  constructor(private readonly findings: Findings) {}

  watch(machine: Machine): void {
    machine.drive.onWritten = (batch) => {
      for (const [key, value] of batch) {
        const [, tag, log] = HEAD_KEY.exec(key) ?? [];
        if (!tag || !log) continue;
        if (value) this.#moved(machine, tag, log as LogId, decodeTrusted<Head>(value));
        else this.findings.violate(`Final: ${machine.name} erased ${log}`);
      }
    };
  }

  /** Whether the machine has every commit that any has published. */
  isCaughtUp({ name }: Machine, log: string): boolean {
    return this.#heads.get(`${name} ${log}`)?.seq === (this.#hashes.get(log)?.length ?? 0) - 1;
  }

  headOn({ name }: Machine, log: string): Head | undefined {
    return this.#heads.get(`${name} ${log}`);
  }

  #moved({ name, drive }: Machine, tag: string, log: LogId, head: Head): void {
    const before = this.#heads.get(`${name} ${log}`)?.seq ?? -1;
    this.#heads.set(`${name} ${log}`, head);
    if (head.seq < before)
      this.findings.violate(`Final: ${name} went back from commit ${before} of ${log} to ${head.seq}`);
    const hashes = this.#hashes.get(log) ?? [];
    this.#hashes.set(log, hashes);
    for (let seq = hashes.length; seq <= head.seq; seq++) {
      const { body } = decodeTrusted<Signed>(drive.entries.get(`${tag}/commits/${commitKey(log, seq)}`) as Uint8Array);
      hashes.push(hashOf(body));
      this.#count(decodeTrusted<CommitBody>(body));
    }
    // Commits are hash-linked, so the head answers for all before it.
    if (hashes[head.seq] !== head.hash)
      this.findings.violate(`Final: ${name} published a second commit ${head.seq} of ${log}`);
  }

  #count({ votes, consent }: CommitBody): void {
    this.findings.count('commits');
    if (votes) this.findings.count('elections');
    if (consent) this.findings.count('handovers');
  }
}
