/**
 * Deletes the commits that have been pruned, and then the blobs that only they named. What is left to do is on disk, and
 * changes in the same batch as each deletion, so a restart goes on where a crash stopped it.
 */

import type { Did } from '../../identity/did.js';
import { atOnce, type Job } from '../../job.js';
import { decodeTrusted } from '../../protocol/codec.js';
import { blobsOf, type CommitBody } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent } from '../../protocol/intents.js';
import { tagOf } from '../../protocol/room.js';
import { sizeOf } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { Span } from '../../state/log-snapshots.js';
import { blobsOfAct, waitingActs } from '../../state/queued-acts.js';
import { cidsNamedBy } from '../../state/references.js';
import type { Store, Table } from '../../state/store.js';
import type { Time } from '../ports/index.js';
import { type Candidate, finishedLogs, oldEnough } from './candidates.js';
import type { LedgerView } from './ledger.js';
import { type OldCommits, oldCommitsOf } from './old-commits.js';

export interface Freed {
  commits: number;
  blobs: number;
  bytes: number;
}

export class Sweeper {
  /** For each log, the pruned commits that are still stored. Release 0.1.0 stored only the number of the last. */
  readonly #remains: Table<readonly Span[] | number>;
  /** The blobs that deleted commits listed, with their sizes. */
  readonly #suspects: Table<number>;
  readonly #flags: Table<true>;

  constructor(
    private readonly time: Time,
    store: Store,
    private readonly signer: Signer,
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

  async candidates(olderThanMs: number, only?: LogId): Promise<Job<Candidate[]>> {
    const { ledger, signer, time } = this;
    return oldEnough(ledger, signer, await finishedLogs(ledger, only), time.now(), olderThanMs);
  }

  /** `unanswered` are this node's own acts. */
  oldCommits(
    olderThanMs: number,
    unanswered: readonly { log: LogId; intent: Intent }[],
    only?: LogId,
  ): Job<OldCommits[]> {
    const { ledger } = this;
    const logs = [...ledger.liveDocs()].flatMap(({ id, log }) => (id === log && (only ?? log) === log ? log : []));
    // With no age, a leader whose clock is ahead must not make a cycle too recent.
    const before = olderThanMs === 0 ? Number.POSITIVE_INFINITY : this.time.now() - olderThanMs;
    return oldCommitsOf(ledger, logs, [...unanswered, ...waitingActs(ledger, this.signer)], before);
  }

  add(log: LogId, spans: readonly Span[]): void {
    this.#setRemains(log, [...this.#remainsOf(log), ...spans]);
    this.isDue = true;
  }

  /** The next sweep deletes those of them that nothing names. */
  suspect(blobs: readonly BlobRef[]): void {
    for (const { cid, size } of blobs) this.#suspects.put(cid, size);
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

  /** The blobs that unanswered acts, queued acts, uncommitted commits and orphans name. */
  cidsInFlight(acts: readonly { intent: Intent }[]): string[] {
    const { logs, gaps } = this.ledger;
    const commits = [
      ...logs.tails.logs.flatMap((log) => logs.tails.of(log)),
      ...gaps.all.flatMap(({ log }) => [...gaps.orphans(log)]),
    ];
    return [
      ...acts.flatMap(({ intent }) => attachmentsOfIntent(intent).map(({ cid }) => cid)),
      ...waitingActs(this.ledger, this.signer).flatMap((act) => blobsOfAct(act).map(({ cid }) => cid)),
      ...commits.flatMap(({ signed }) => cidsNamedBy(this.ledger.blobs, signed)),
    ];
  }

  #remainsOf(log: LogId): readonly Span[] {
    const remains = this.#remains.get(log) ?? [];
    return typeof remains === 'number' ? [[0, remains]] : remains;
  }

  #setRemains(log: LogId, spans: readonly Span[]): void {
    const left = spans.filter(([first, last]) => first <= last);
    if (left.length > 0) this.#remains.put(log, left);
    else this.#remains.delete(log);
  }

  *#dropCommits(logs: readonly LogId[], freed: Freed): Job<void> {
    const { ledger, quotas } = this;
    for (const log of logs) {
      for (let spans = this.#remainsOf(log); spans[0]; spans = this.#remainsOf(log)) {
        const [first, last] = spans[0];
        const { body, bytes } = ledger.logs.dropPrunedCommit(log, last);
        this.#setRemains(log, spans.with(0, [first, last - 1]));
        this.suspect(blobsOf(body));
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

  /** `logs` gives the number of the last commit to count in each. */
  *weighCommits(logs: Iterable<readonly [LogId, number]>, suspects: Map<string, number>, freed: Freed): Job<void> {
    for (const [log, last] of logs) {
      for (const { seq, signed } of this.ledger.logs.stored(log)) {
        if (seq > last) break;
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
