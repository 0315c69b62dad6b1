/** Prunes one room. A log goes in one batch, which leaves only its head in sight, and its bulk is swept up afterwards. */
import pLimit from 'p-limit';
import type { SocietyError } from '../../../errors.js';
import type { LogId } from '../../../protocol/ids.js';
import type { Context } from '../../context.js';
import type { Room } from '../../room-loop.js';
import { inSlices } from '../../shared/slices.js';
import { finishedLogs, logsInUse, oldEnough } from './candidates.js';
import { type Freed, Sweeper } from './sweeper.js';

const LOGS_AT_ONCE = 128;

export interface PruneRequest {
  readonly olderThanMs: number;
  readonly dryRun: boolean;
  /** The missions that unfinished ones began from. */
  readonly sources: ReadonlySet<string>;
  /** Heeded until the first log has gone. */
  readonly signal?: AbortSignal;
}

export interface PruneOutcome {
  readonly removed: LogId[];
  readonly spared: [log: LogId, reason: string][];
  readonly freed: Freed;
}

export class Pruner {
  readonly sweeper: Sweeper;
  readonly #closing = new AbortController();
  readonly #inOrder = pLimit(1);

  constructor(
    private readonly node: Pick<Context, 'store' | 'clock' | 'watch' | 'events'>,
    private readonly room: Pick<Room, 'ledger' | 'quotas' | 'outbox' | 'writer' | 'raftGroups'>,
  ) {
    this.sweeper = new Sweeper(node, room, this.#closing.signal);
  }

  /** Finishes a sweep that a crash or a stop cut short. */
  resume(): void {
    if (!this.sweeper.isDue) return;
    this.#inOrder(() => this.sweeper.sweep()).catch(
      (error) => this.#closing.signal.aborted || this.node.events.report(error),
    );
  }

  prune(request: PruneRequest): Promise<PruneOutcome> {
    return this.#inOrder(() => this.#prune(request));
  }

  close(reason: SocietyError): void {
    this.#closing.abort(reason);
  }

  async #prune({ olderThanMs, dryRun, sources, signal }: PruneRequest): Promise<PruneOutcome> {
    const { ledger, outbox, writer, raftGroups } = this.room;
    const { clock, store } = this.node;
    const finished = await finishedLogs(ledger);
    const candidates = await inSlices(this.node, oldEnough(ledger, finished, clock.now(), olderThanMs), { signal });
    const removed: LogId[] = [];
    const spared: PruneOutcome['spared'] = [];
    for (let at = 0; at < candidates.length; at += LOGS_AT_ONCE) {
      await writer.betweenTurns(() => {
        const inUse = logsInUse(ledger, outbox.unanswered, sources);
        for (const { head, docs } of candidates.slice(at, at + LOGS_AT_ONCE)) {
          const { log } = head;
          // A chain that was retried has a summary still, from when it failed, but is live.
          const reason = ledger.logs.head(log)?.hash === head.hash ? inUse.get(log) : 'it has just changed';
          if (reason) spared.push([log, reason]);
          else removed.push(log);
          if (reason || dryRun) continue;
          raftGroups.vacate(log);
          ledger.prune(log, docs, Math.floor(clock.now()));
          this.sweeper.add(head);
        }
      });
      await store.flush();
      await this.node.watch.pause(0, this.#closing.signal);
    }
    return { removed, spared, freed: await (dryRun ? this.sweeper.estimate(removed) : this.sweeper.sweep()) };
  }
}
