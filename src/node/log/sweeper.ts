/**
 * Deletes the commits of pruned logs, and then the blobs that only they named. What is left to do is on disk, and
 * changes in the same batch as each deletion, so a restart goes on where a crash stopped it.
 */

import type { Did } from '../../identity/did.js';
import { atOnce, type Job } from '../../job.js';
import { decodeTrusted } from '../../protocol/codec.js';
import { blobsOf, type CommitBody, type Head } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent } from '../../protocol/intents.js';
import { tagOf } from '../../protocol/room.js';
import { sizeOf } from '../../protocol/signed.js';
import { cidsNamedBy } from '../../state/references.js';
import type { Store, Table } from '../../state/store.js';
import type { Time } from '../ports/index.js';
import { type Candidate, finishedLogs, oldEnough } from './candidates.js';
import type { LedgerView } from './ledger.js';

export interface Freed {
  commits: number;
  blobs: number;
  bytes: number;
}

export class Sweeper {
  /** For each pruned log that still has commits, the number of the last. */
  readonly #remains: Table<number>;
  /** The blobs that deleted commits listed, with their sizes. */
  readonly #suspects: Table<number>;
  readonly #flags: Table<true>;

  constructor(
    private readonly time: Time,
    store: Store,
    private readonly ledger: LedgerView,
    private readonly quotas: { credit(writer: Did, bytes: number): void; creditBlob(blob: BlobRef): void },
  ) {
    const tag = tagOf(ledger.room);
    this.#remains = store.table(tag, 'prune-logs');
    this.#suspects = store.table(tag, 'prune-blobs');
    this.#flags = store.table(tag, 'prune');
  }

  get isDue(): boolean {
    return this.#flags.get('due') ?? false;
  }

  set isDue(isDue: boolean) {
    if (isDue) this.#flags.put('due', true);
    else this.#flags.delete('due');
  }

  async candidates(olderThanMs: number): Promise<Job<Candidate[]>> {
    return oldEnough(this.ledger, await finishedLogs(this.ledger), this.time.now(), olderThanMs);
  }

  add({ log, seq }: Head): void {
    this.#remains.put(log, seq);
    this.isDue = true;
  }

  /** For a log that comes back before the sweep has reached it. */
  dropCommitsOf(log: LogId): void {
    atOnce(this.#dropCommits([log], { commits: 0, blobs: 0, bytes: 0 }));
  }

  async dropCommits(freed: Freed): Promise<Job<void>> {
    return this.#dropCommits(
      (await this.#remains.entries()).map(([log]) => log as LogId),
      freed,
    );
  }

  async suspects(): Promise<Map<string, number>> {
    return new Map(await this.#suspects.entries());
  }

  /** The blobs that unanswered acts and uncommitted commits name. */
  cidsInFlight(acts: readonly { intent: Intent }[]): string[] {
    const { tails } = this.ledger.logs;
    return [
      ...acts.flatMap(({ intent }) => attachmentsOfIntent(intent).map(({ cid }) => cid)),
      ...tails.logs.flatMap((log) => tails.of(log)).flatMap(({ signed }) => cidsNamedBy(this.ledger.blobs, signed)),
    ];
  }

  *#dropCommits(logs: readonly LogId[], freed: Freed): Job<void> {
    const { ledger, quotas } = this;
    for (const log of logs) {
      for (let seq = this.#remains.get(log); seq !== undefined; seq = this.#remains.get(log)) {
        const { body, bytes } = ledger.logs.dropPrunedCommit(log, seq);
        if (seq === 0) this.#remains.delete(log);
        else this.#remains.put(log, seq - 1);
        for (const { cid, size } of blobsOf(body)) this.#suspects.put(cid, size);
        quotas.credit(body.by, bytes);
        freed.commits++;
        freed.bytes += bytes;
        yield;
      }
    }
  }

  *dropBlobs(
    suspects: Iterable<string>,
    unnamed: ReadonlyMap<string, number>,
    used: ReadonlySet<string>,
    freed: Freed,
  ): Job<void> {
    for (const cid of suspects) {
      // The act that used this blob may never be committed, so the next sweep looks at it again.
      if (unnamed.has(cid) && used.has(cid)) continue;
      this.#suspects.delete(cid);
      const size = unnamed.has(cid) ? this.ledger.blobs.delete(cid) : undefined;
      if (size !== undefined) {
        this.quotas.creditBlob({ cid, size });
        freed.blobs++;
        freed.bytes += size;
      }
      yield;
    }
  }

  *weighCommits(logs: readonly LogId[], suspects: Map<string, number>, freed: Freed): Job<void> {
    for (const log of logs) {
      for (let seq = 0; ; seq++) {
        const [signed] = this.ledger.logs.signedFrom(log, seq);
        if (!signed) break;
        for (const { cid, size } of blobsOf(decodeTrusted<CommitBody>(signed.body))) suspects.set(cid, size);
        freed.commits++;
        freed.bytes += sizeOf(signed);
        yield;
      }
    }
  }

  *weighBlobs(unnamed: ReadonlyMap<string, number>, used: ReadonlySet<string>, freed: Freed): Job<void> {
    for (const [cid, size] of unnamed) {
      if (!used.has(cid) && this.ledger.blobs.has({ cid, size })) {
        freed.blobs++;
        freed.bytes += size;
      }
      yield;
    }
  }
}
