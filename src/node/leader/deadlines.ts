/** When the waits of the chains that this node leads fall due. They go by the wall clock. */
import TinyQueue from 'tinyqueue';
import type { DocId } from '../../protocol/ids.js';
import { overlapOf } from '../../rules/chain/at-rest.js';
import type { Span } from '../../rules/chain/state.js';
import type { Ready, Timer } from '../shared/ready.js';
import { type TimeRange, WALL_CHECK_MS } from '../shared/settled-time.js';

/** The queue is built afresh once this many of its entries, and half of them, are out of date. */
const STALE_ENTRIES = 1_024;

export interface DueByTime {
  readonly chains: DocId[];
  readonly time: TimeRange;
}

interface WallClock {
  range(): TimeRange;
}

type Entry = [chain: DocId, quiet: Span];

const queueOf = (entries: Entry[]) => new TinyQueue(entries, ([, a], [, b]) => a.until - b.until);

/** Whether the time is surely past a span, or surely before it. */
export const isOutside = ({ from, until }: Span, { earliest, latest }: TimeRange): boolean =>
  earliest >= until || latest < from;

export class Deadlines {
  /** For each chain, the span in which none of its steps is due. */
  readonly #quiet = new Map<DocId, Span>();
  /** Soonest end first. An entry is out of date once its chain has another span, or none. */
  #byEnd = queueOf([]);
  /** No span starts after this, so they need not be searched unless the clock is set back before it. */
  #latestStart = Number.NEGATIVE_INFINITY;
  readonly #timer: Timer;
  #clock: WallClock | undefined;

  constructor(
    ready: Ready,
    private readonly newClock: () => WallClock,
  ) {
    this.#timer = ready.timer();
  }

  add(chain: DocId, span: Span): void {
    this.#clock ??= this.newClock();
    const quiet = overlapOf([span, this.#quiet.get(chain) ?? span]) as Span;
    this.#quiet.set(chain, quiet);
    this.#byEnd.push([chain, quiet]);
    if (this.#byEnd.length > 2 * Math.max(STALE_ENTRIES, this.#quiet.size)) this.#byEnd = queueOf([...this.#quiet]);
    this.#latestStart = Math.max(this.#latestStart, quiet.from);
    this.#wakeFor(quiet.until, this.#clock.range());
  }

  drop(chain: DocId): void {
    this.#quiet.delete(chain);
  }

  /** The chains with a step that is due, if it is time to look. Add their other steps again. */
  takeDue(): DueByTime | undefined {
    if (!this.#timer.fires() || !this.#clock) return undefined;
    const time = this.#clock.range();
    // Once nobody looks at the clock, a jump would later seem to have happened just then.
    if (this.#quiet.size === 0) this.#clock = undefined;
    else this.#timer.within(WALL_CHECK_MS);
    const chains = [...this.#takeUnstarted(time), ...this.#takeEnded(time)];
    return chains.length > 0 ? { chains, time } : undefined;
  }

  *#takeUnstarted({ latest }: TimeRange): Generator<DocId> {
    if (latest >= this.#latestStart) return;
    for (const [chain, { from }] of this.#quiet) if (latest < from && this.#quiet.delete(chain)) yield chain;
    this.#latestStart = latest;
  }

  *#takeEnded(time: TimeRange): Generator<DocId> {
    for (let next = this.#byEnd.peek(); next; next = this.#byEnd.peek()) {
      const [chain, quiet] = next;
      const isCurrent = this.#quiet.get(chain) === quiet;
      if (isCurrent && time.earliest < quiet.until) return this.#wakeFor(quiet.until, time);
      this.#byEnd.pop();
      if (isCurrent && this.#quiet.delete(chain)) yield chain;
    }
  }

  #wakeFor(until: number, { earliest }: TimeRange): void {
    this.#timer.within(Math.max(1, Math.min(WALL_CHECK_MS, Math.ceil(until - earliest))));
  }
}
