/** A pruned log goes in one batch, which leaves only its head in sight, and its commits and blobs are deleted afterwards. */
import pLimit from 'p-limit';
import { SocietyError } from '../../errors.js';
import type { Job } from '../../job.js';
import type { PruneReport } from '../../operations/pruning.js';
import type { LogId } from '../../protocol/ids.js';
import { BUCKETS } from '../../protocol/messages.js';
import { tagOf } from '../../protocol/room.js';
import { strikeNamed } from '../../state/references.js';
import type { Store } from '../../state/store.js';
import type { Freed } from '../log/sweeper.js';
import type { Room } from '../room.js';

const LOGS_AT_ONCE = 128;

export interface PruneRequest {
  readonly olderThanMs: number;
  readonly dryRun: boolean;
  /** The missions that unfinished ones began from. */
  readonly sources: ReadonlySet<string>;
  /** It can abort the call only until the first log has been removed. */
  readonly signal?: AbortSignal;
}

async function inSlices<Result>(room: Room, job: Job<Result>, signal?: AbortSignal): Promise<Result> {
  for (;;) {
    if (signal?.aborted) throw new SocietyError('aborted', 'The call was aborted.', { cause: signal.reason });
    const ended = await room.submit('runSlice', job);
    if (ended) return ended.result as Result;
  }
}

export class Pruner {
  readonly #inOrder = pLimit(1);

  constructor(private readonly store: Store) {}

  /** Finishes a sweep that a crash or a stop cut short. */
  async resume(room: Room): Promise<void> {
    if (room.sweeper.isDue) await this.#inOrder(() => this.#sweep(room, { commits: 0, blobs: 0, bytes: 0 }));
  }

  /** Adds what it removes, or would remove, to `report`. */
  prune(room: Room, { olderThanMs, dryRun, sources, signal }: PruneRequest, report: PruneReport): Promise<void> {
    return this.#inOrder(async () => {
      await room.submit('evict');
      const candidates = await inSlices(room, await room.sweeper.candidates(olderThanMs), signal);
      const removed: LogId[] = [];
      for (let at = 0; at < candidates.length; at += LOGS_AT_ONCE) {
        for (const [id, reason] of await room.submit(
          'prune',
          candidates.slice(at, at + LOGS_AT_ONCE),
          sources,
          dryRun,
        )) {
          if (reason) report.spared.push({ id, room_id: room.id, reason });
          else removed.push(id);
        }
      }
      for (const id of removed) report.removed.push({ id, room_id: room.id });
      await (dryRun ? this.#estimate(room, removed, report) : this.#sweep(room, report));
    });
  }

  async #sweep(room: Room, freed: Freed): Promise<void> {
    const { sweeper } = room;
    const blobsBefore = freed.blobs;
    await inSlices(room, await sweeper.dropCommits(freed));
    const suspects = await sweeper.suspects();
    await this.#trace(room, suspects, new Set(), (unnamed, used) =>
      sweeper.dropBlobs(suspects.keys(), unnamed, used, freed),
    );
    if (!sweeper.isDue && freed.blobs === blobsBefore) return;
    await this.store.compact(`${tagOf(room.id)}/`);
    sweeper.isDue = false;
    await this.store.flush();
  }

  async #estimate(room: Room, logs: readonly LogId[], freed: Freed): Promise<void> {
    const { sweeper } = room;
    const suspects = await sweeper.suspects();
    await inSlices(room, sweeper.weighCommits(logs, suspects, freed));
    await this.#trace(room, suspects, new Set(logs), (unnamed, used) => sweeper.weighBlobs(unnamed, used, freed));
  }

  /** `suspects` are blobs that pruned logs named. `finish` gets those that no other log names, and those used meanwhile. */
  async #trace(
    room: Room,
    suspects: ReadonlyMap<string, number>,
    except: ReadonlySet<LogId>,
    finish: (unnamed: ReadonlyMap<string, number>, used: ReadonlySet<string>) => Job<void>,
  ): Promise<void> {
    if (suspects.size === 0) return;
    const { sweeper, ledger } = room;
    const [unnamed, used] = [new Map(suspects), new Set<string>()];
    ledger.blobs.used = used;
    try {
      // Inputs whose blobs were stored before now are taken first.
      await room.submit('flush');
      for (const cid of sweeper.cidsInFlight(room.outbox.unanswered)) used.add(cid);
      for (let bucket = 0; bucket < BUCKETS && unnamed.size > 0; bucket++) {
        const others = (await ledger.logs.headsIn(bucket)).flatMap(({ log }) => (except.has(log) ? [] : log));
        if (others.length > 0) await inSlices(room, strikeNamed(ledger, others, unnamed));
      }
      await inSlices(room, finish(unnamed, used));
    } finally {
      ledger.blobs.used = undefined;
    }
  }
}
