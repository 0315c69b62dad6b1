/** Runs the cadence of the missions that this node leads. */

import { messageOf } from '../../errors.js';
import { attachmentsOf } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { endChain } from '../../rules/chain/endings.js';
import { advance, type Move } from '../../rules/mission/advance.js';
import { ONLY } from '../../rules/tables.js';
import { CHAIN_DOC, type ChainDoc, type MissionDoc } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import { Alarm } from '../shared/timers.js';
import type { Batch } from './batch.js';
import type { ChainScheduler } from './chain-scheduler.js';
import type { Reflector } from './reflection.js';

/** Timers stand still while a laptop sleeps, so due times are checked against the wall clock this often. */
const WALL_CHECK_MS = 5_000;

export class MissionScheduler {
  /** Each unfinished mission, with the span of wall time in which it has nothing to do. */
  readonly #missions = new Map<LogId, { from: number; until: number }>();
  readonly #alarm: Alarm;

  constructor(
    private readonly node: Pick<Context, 'clock'>,
    private readonly ledger: Ledger,
    private readonly leads: (log: LogId) => boolean,
    private readonly chains: Pick<ChainScheduler, 'decide'>,
    private readonly reflector: Reflector,
    /** Asks for a batch. */
    private readonly wake: () => void,
  ) {
    this.#alarm = new Alarm(node.clock, () => this.#checkWallClock());
  }

  /** For a mission that is new, or whose log has changed other than in a batch. */
  adopt(log: LogId): void {
    this.#missions.set(log, { from: 0, until: 0 });
    this.wake();
  }

  /** Moves each mission whose time has come, or whose log this batch has written to. */
  advance(batch: Batch): void {
    for (const [log, idle] of this.#missions) {
      if (batch.now >= idle.from && batch.now < idle.until && !batch.hasWrittenTo(log)) continue;
      const doc = this.leads(log) ? this.ledger.mission(log) : undefined;
      const until = doc && this.#advanceOrFail(batch, doc);
      if (!doc || doc.draft.finished) this.#missions.delete(log);
      else this.#missions.set(log, { from: batch.now, until: until ?? Number.POSITIVE_INFINITY });
    }
    this.#setAlarm(batch.now);
  }

  /** A mission that cannot be moved ends with the reason, and does not hang or hold up the others. */
  #advanceOrFail(batch: Batch, doc: MissionDoc): number | undefined {
    try {
      return this.#advance(batch, doc);
    } catch (error) {
      const ending = { status: 'failed', reason: `its leader could not go on with it: ${messageOf(error)}` } as const;
      const cycle = doc.draft.runningChain && this.ledger.chain(doc.draft.runningChain);
      if (cycle && !cycle.draft.finished) this.#make(batch, doc, cycle, { type: 'cancel', reason: ending.reason });
      batch.record(doc, [doc.draft.steer({ ending, ended_at: batch.now, due: undefined })]);
      return undefined;
    }
  }

  /** Returns the wall time to wait for, if there is one. */
  #advance(batch: Batch, doc: MissionDoc): number | undefined {
    for (;;) {
      const id = doc.draft.runningChain;
      const cycle = id && this.ledger.chain(id);
      // A cycle that this batch started is looked at once it is published.
      if (id && !cycle) return undefined;
      const move = advance(doc.draft, cycle?.draft, this.ledger.blobs, batch.now);
      if (move.type === 'wait') return move.until;
      if (move.type === 'reflect') {
        this.reflector.begin(doc, () => this.adopt(doc.log));
        return undefined;
      }
      this.#make(batch, doc, cycle, move);
    }
  }

  #make(
    batch: Batch,
    doc: MissionDoc,
    cycle: ChainDoc | undefined,
    move: Exclude<Move, { type: 'wait' | 'reflect' }>,
  ): void {
    if (move.type === 'cancel') {
      this.chains.decide(batch, cycle as ChainDoc, (draft) => endChain(draft, 'cancelled', move.reason));
      return;
    }
    batch.record(doc, move.changes, { blobs: move.changes.flatMap(doc.type.blobsIn) });
    if (move.type === 'start') {
      const header = { table: 'header', key: ONLY, value: move.header };
      batch.add(CHAIN_DOC, doc.log, String(move.cycle), [header], attachmentsOf(move.header.plan));
    }
  }

  #setAlarm(now: number): void {
    const soonest = [...this.#missions.values()].reduce(
      (least, { until }) => Math.min(least, until),
      Number.POSITIVE_INFINITY,
    );
    if (soonest < Number.POSITIVE_INFINITY) this.#alarm.within(Math.max(1, Math.min(WALL_CHECK_MS, soonest - now)));
  }

  #checkWallClock(): void {
    const now = this.node.clock.now();
    if ([...this.#missions.values()].some(({ from, until }) => now < from || now >= until)) this.wake();
    else this.#setAlarm(now);
  }
}
