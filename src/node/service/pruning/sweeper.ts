/**
 * Deletes the commits of pruned logs, and then the blobs that only they named. What is left to do is on disk, and
 * changes in the same batch as each deletion, so a restart goes on where a crash stopped it.
 */

import type { Job } from '../../../job.js';
import { decodeTrusted } from '../../../protocol/codec.js';
import { blobsOf, type CommitBody, type Head } from '../../../protocol/commit.js';
import type { LogId } from '../../../protocol/ids.js';
import { attachmentsOfIntent } from '../../../protocol/intents.js';
import { BUCKETS } from '../../../protocol/messages.js';
import { tagOf } from '../../../protocol/room.js';
import { sizeOf } from '../../../protocol/signed.js';
import type { Table } from '../../../state/store.js';
import type { Context } from '../../context.js';
import type { Room } from '../../room-loop.js';
import { inSlices } from '../../shared/slices.js';
import { cidsNamedBy, strikeNamed } from './references.js';

export interface Freed {
  commits: number;
  blobs: number;
  bytes: number;
}

const nothing = (): Freed => ({ commits: 0, blobs: 0, bytes: 0 });

export class Sweeper {
  /** For each pruned log that still has commits, the number of the last. */
  readonly #remains: Table<number>;
  /** The blobs that deleted commits listed, with their sizes. */
  readonly #suspects: Table<number>;
  readonly #flags: Table<true>;

  constructor(
    private readonly node: Pick<Context, 'store' | 'clock' | 'watch'>,
    private readonly room: Pick<Room, 'ledger' | 'quotas' | 'outbox' | 'writer'>,
    private readonly signal: AbortSignal,
  ) {
    const tag = tagOf(room.ledger.room);
    this.#remains = node.store.table(tag, 'prune-logs');
    this.#suspects = node.store.table(tag, 'prune-blobs');
    this.#flags = node.store.table(tag, 'prune');
  }

  get isDue(): boolean {
    return this.#flags.get('due') ?? false;
  }

  add({ log, seq }: Head): void {
    this.#remains.put(log, seq);
    this.#flags.put('due', true);
  }

  /** For a log that comes back before the sweep has reached it. */
  clearNow(log: LogId): void {
    for (const _ of this.#dropCommits([log], nothing()));
  }

  async sweep(): Promise<Freed> {
    const freed = nothing();
    const logs = (await this.#remains.entries()).map(([log]) => log as LogId);
    await this.#run(this.#dropCommits(logs, freed));
    const suspects = new Map(await this.#suspects.entries());
    await this.#tracing(suspects, new Set(), (unnamed, used) => this.#dropBlobs(suspects.keys(), unnamed, used, freed));
    if (!this.isDue && freed.blobs === 0) return freed;
    await this.node.store.compact(`${tagOf(this.room.ledger.room)}/`);
    this.#flags.delete('due');
    await this.node.store.flush();
    return freed;
  }

  /** What a sweep would free, were these logs pruned. */
  async estimate(logs: readonly LogId[]): Promise<Freed> {
    const freed = nothing();
    const suspects = new Map(await this.#suspects.entries());
    await this.#run(this.#weighCommits(logs, suspects, freed));
    await this.#tracing(suspects, new Set(logs), (unnamed, used) => this.#weighBlobs(unnamed, used, freed));
    return freed;
  }

  #run(job: Job<void>): Promise<void> {
    this.signal.throwIfAborted();
    return inSlices(this.node, job, { signal: this.signal });
  }

  /** Hands `finish` the suspects that no other log names, and the blobs that the running node has used meanwhile. */
  async #tracing(
    suspects: ReadonlyMap<string, number>,
    except: ReadonlySet<LogId>,
    finish: (unnamed: ReadonlyMap<string, number>, used: ReadonlySet<string>) => Job<void>,
  ): Promise<void> {
    if (suspects.size === 0) return;
    const { ledger, outbox, writer } = this.room;
    const { logs, blobs } = ledger;
    const [unnamed, used] = [new Map(suspects), new Set<string>()];
    blobs.used = used;
    try {
      // Commits that had their blobs checked before now, and wait for the same moment, go first.
      await writer.betweenTurns(() => {
        for (const { intent } of outbox.unanswered) for (const { cid } of attachmentsOfIntent(intent)) used.add(cid);
        for (const { signed } of logs.tails.logs.flatMap((log) => logs.tails.of(log)))
          for (const cid of cidsNamedBy(ledger, signed)) used.add(cid);
      });
      for (let bucket = 0; bucket < BUCKETS && unnamed.size > 0; bucket++) {
        const others = (await logs.headsIn(bucket)).flatMap(({ log }) => (except.has(log) ? [] : log));
        await this.#run(strikeNamed(ledger, others, unnamed));
      }
      await this.#run(finish(unnamed, used));
    } finally {
      blobs.used = undefined;
    }
  }

  *#dropCommits(logs: readonly LogId[], freed: Freed): Job<void> {
    const { ledger, quotas } = this.room;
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

  *#dropBlobs(
    suspects: Iterable<string>,
    unnamed: ReadonlyMap<string, number>,
    used: ReadonlySet<string>,
    freed: Freed,
  ): Job<void> {
    for (const cid of suspects) {
      // What used it may come to nothing, so it stays a suspect for the next sweep.
      if (unnamed.has(cid) && used.has(cid)) continue;
      this.#suspects.delete(cid);
      const size = unnamed.has(cid) ? this.room.ledger.blobs.delete(cid) : undefined;
      if (size !== undefined) {
        this.room.quotas.creditBlob({ cid, size });
        freed.blobs++;
        freed.bytes += size;
      }
      yield;
    }
  }

  *#weighCommits(logs: readonly LogId[], suspects: Map<string, number>, freed: Freed): Job<void> {
    for (const log of logs) {
      for (let seq = 0; ; seq++) {
        const [signed] = this.room.ledger.logs.signedFrom(log, seq);
        if (!signed) break;
        for (const { cid, size } of blobsOf(decodeTrusted<CommitBody>(signed.body))) suspects.set(cid, size);
        freed.commits++;
        freed.bytes += sizeOf(signed);
        yield;
      }
    }
  }

  *#weighBlobs(unnamed: ReadonlyMap<string, number>, used: ReadonlySet<string>, freed: Freed): Job<void> {
    for (const [cid, size] of unnamed) {
      if (!used.has(cid) && this.room.ledger.blobs.has({ cid, size })) {
        freed.blobs++;
        freed.bytes += size;
      }
      yield;
    }
  }
}
