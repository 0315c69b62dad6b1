/** When the sleeps and the timeouts of signals fall due, in the chains that this node leads. They go by the wall clock. */
import type { DocId } from '../../protocol/ids.js';
import type { Span } from '../../rules/chain/state.js';
import type { Ready, Timer } from '../shared/ready.js';
import { SettledTime, type TimeRange, WALL_CHECK_MS } from '../shared/settled-time.js';

export interface DueByTime {
  readonly chains: DocId[];
  readonly time: TimeRange;
}

/** Whether the time is surely past a span, or surely before it. */
export const isOutside = ({ from, until }: Span, { earliest, latest }: TimeRange): boolean =>
  earliest >= until || latest < from;

export class Deadlines {
  /** For each chain, the span in which none of its steps is due. */
  readonly #quiet = new Map<DocId, Span>();
  readonly #timer: Timer;
  #time: SettledTime | undefined;

  constructor(private readonly ready: Ready) {
    this.#timer = ready.timer();
  }

  add(chain: DocId, { from, until }: Span): void {
    this.#time ??= new SettledTime(this.ready.time);
    const quiet = this.#quiet.get(chain) ?? { from, until };
    this.#quiet.set(chain, { from: Math.max(from, quiet.from), until: Math.min(until, quiet.until) });
    this.#wakeFor(until, this.#time.range());
  }

  drop(chain: DocId): void {
    this.#quiet.delete(chain);
  }

  /** The chains with a step that is due, if it is time to look. Add their other steps again. */
  takeDue(): DueByTime | undefined {
    if (!this.#timer.fires() || !this.#time) return undefined;
    const time = this.#time.range();
    // Once nobody looks at the clock, a jump would later seem to have happened just then.
    if (this.#quiet.size === 0) this.#time = undefined;
    else this.#timer.within(WALL_CHECK_MS);
    const chains: DocId[] = [];
    for (const [chain, span] of this.#quiet) {
      if (isOutside(span, time)) chains.push(chain);
      else this.#wakeFor(span.until, time);
    }
    for (const chain of chains) this.drop(chain);
    return chains.length > 0 ? { chains, time } : undefined;
  }

  #wakeFor(until: number, { earliest }: TimeRange): void {
    this.#timer.within(Math.max(1, Math.min(WALL_CHECK_MS, Math.ceil(until - earliest))));
  }
}
