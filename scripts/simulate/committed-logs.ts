/** Watches every write to every drive, so that a committed entry cannot be replaced on any node, however briefly, unseen. */
import { decodeTrusted, hashOf } from '../../src/protocol/codec.js';
import type { CommitBody, Head } from '../../src/protocol/commit.js';
import type { Signed } from '../../src/protocol/signed.js';
import { checked } from '../../src/state/checksum.js';
import type { DiskWrite } from '../../src/state/disk.js';
import type { PrunedLog } from '../../src/state/logs.js';
import { commitKey } from '../../src/state/tails.js';
import type { Machine } from '../../test/sim/machine.js';
import type { Recorder } from './recorder.js';
import type { Signatures } from './signatures.js';

const HEAD_KEY = /^([^/]+)\/(?:heads\/[^/]+|(pruned))\/(.+)$/;

interface Entry {
  readonly hash: string;
  readonly by: string;
  readonly signature: Uint8Array;
  /** The machines that hold it, other than its signer. */
  readonly receivers: Set<Machine>;
}

export class CommittedLogs {
  /** For each log, the entry that was first committed at each index. */
  readonly #entries = new Map<string, Entry[]>();
  /** By machine and log. A pruned log keeps its head. */
  readonly #heads = new Map<string, { head: Head; isPruned: boolean }>();
  /** The hashes of acts and commits that were signed in another agent's name. */
  readonly #forgeries = new Set<string>();
  readonly #mayPrune = new Set<Machine>();

  constructor(
    private readonly recorder: Recorder,
    private readonly signatures: Signatures,
  ) {}

  allowPruning(machine: Machine): void {
    this.#mayPrune.add(machine);
  }

  noteForgery(body: Uint8Array): void {
    this.#forgeries.add(hashOf(body));
  }

  written(machine: Machine, batch: readonly DiskWrite[]): void {
    const deleted = new Set<string>();
    const kept = new Set<string>();
    for (const [key, value] of batch) {
      const [, tag, pruned, log] = HEAD_KEY.exec(key) ?? [];
      if (!tag || !log) continue;
      (value ? kept : deleted).add(log);
      if (!value) continue;
      const record = checked(key, value);
      const head = pruned ? decodeTrusted<PrunedLog>(record).head : decodeTrusted<Head>(record);
      this.#headMoved(machine, tag, head, Boolean(pruned));
    }
    for (const log of deleted) if (!kept.has(log)) this.recorder.violate(`Final: ${machine.name} erased ${log}`);
  }

  /** Whether the machine has, or has pruned, every entry that any machine has committed. */
  isCaughtUp(machine: Machine): boolean {
    return [...this.#entries].every(([log, entries]) => this.headOn(machine, log)?.seq === entries.length - 1);
  }

  headOn({ name }: Machine, log: string): Head | undefined {
    return this.#heads.get(`${name} ${log}`)?.head;
  }

  isStoredOn({ name }: Machine, log: string): boolean {
    return this.#heads.get(`${name} ${log}`)?.isPruned === false;
  }

  #headMoved(machine: Machine, tag: string, head: Head, isPruned: boolean): void {
    const { recorder } = this;
    const { name } = machine;
    const { log } = head;
    const before = this.#heads.get(`${name} ${log}`);
    const fromSeq = before?.head.seq ?? -1;
    this.#heads.set(`${name} ${log}`, { head, isPruned });
    if (isPruned && !this.#mayPrune.has(machine)) recorder.violate(`Final: ${name} pruned ${log} unasked`);
    if (isPruned !== (before?.isPruned ?? false)) recorder.count(isPruned ? 'logs pruned' : 'pruned logs refetched');
    if (head.seq < fromSeq)
      recorder.violate(`Final: ${name} went back from commit ${fromSeq} of ${log} to ${head.seq}`);

    const entries = this.#entries.get(log) ?? [];
    this.#entries.set(log, entries);
    for (let seq = entries.length; seq <= head.seq; seq++)
      entries.push(this.#read(machine, `${tag}/commits/${commitKey(log, seq)}`));
    // Commits are hash-linked, so an equal head means equal commits before it.
    if (entries[head.seq]?.hash !== head.hash)
      recorder.violate(`Final: ${name} committed a second commit ${head.seq} of ${log}`);
    for (const entry of entries.slice(fromSeq + 1, head.seq + 1)) this.#checkVerified(machine, log, entry);
  }

  /** Each node must check a signature for itself, so there are at least as many checks as nodes that received it. */
  #checkVerified(machine: Machine, log: string, { by, signature, receivers }: Entry): void {
    if (by !== machine.did) receivers.add(machine);
    if (this.signatures.timesAccepted(signature) < receivers.size)
      this.recorder.violate(`Attributable: ${machine.name} stored a commit of ${log} without verifying its signature`);
  }

  #read({ name, drive }: Machine, key: string): Entry {
    const { body, sig } = decodeTrusted<Signed>(checked(key, drive.entries.get(key) as Uint8Array));
    const { by, acts, votes, consent } = decodeTrusted<CommitBody>(body);
    if ([body, ...acts.map((act) => act.body)].some((bytes) => this.#forgeries.has(hashOf(bytes))))
      this.recorder.violate(`Attributable: ${name} committed a forgery as ${key}`);
    this.recorder.count('commits');
    if (votes) this.recorder.count('elections');
    if (consent) this.recorder.count('handovers');
    return { hash: hashOf(body), by, signature: sig, receivers: new Set() };
  }
}
