/** Counts the attempts that this node has started in the last 24 hours, against `maxStepsPerDay`. */

import { SocietyError } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import type { Table } from '../../state/store.js';
import type { Context } from '../context.js';
import { Alarm } from '../shared/timers.js';

const DAY_MS = 24 * 3_600_000;
/** Timers stand still while a laptop sleeps, so the wall clock is looked at this often. */
const RECHECK_MS = 60_000;
const OLDEST = 'oldest';

/** Call between taking on a step and starting it, so that no crash can win the start back. */
export async function countOnDisk({ settings, store }: Pick<Context, 'settings' | 'store'>): Promise<void> {
  if (settings.maxStepsPerDay !== undefined) await store.flush();
}

export class DailyCap {
  /** Start times under consecutive numbers, and the first of those numbers under `OLDEST`. */
  readonly #table: Table<number>;
  readonly #starts: number[] = [];
  readonly #alarm: Alarm;
  #oldest: number;
  #isReached = false;

  constructor(
    private readonly node: Pick<Context, 'store' | 'clock' | 'events'>,
    private readonly max: number,
    private readonly onResume: () => void,
  ) {
    this.#table = node.store.table('starts');
    this.#alarm = new Alarm(node.clock, () => this.#review());
    this.#oldest = this.#table.get(OLDEST) ?? 0;
    for (;;) {
      const start = this.#table.get(this.#keyAt(this.#starts.length));
      if (start === undefined) break;
      this.#starts.push(start);
    }
    this.#review();
  }

  get left(): number {
    this.#age();
    return Math.max(0, this.max - this.#starts.length);
  }

  /** When it can next start one, if it cannot now. */
  get resumesAt(): number | undefined {
    return this.left > 0 ? undefined : (this.#starts.at(-this.max) as number) + DAY_MS;
  }

  spend(): void {
    const now = Math.floor(this.node.clock.now());
    this.#table.put(this.#keyAt(this.#starts.length), now);
    this.#starts.push(now);
    this.#review();
  }

  requireRoom(): void {
    const { resumesAt } = this;
    if (resumesAt !== undefined) throw new SocietyError('not_eligible', this.#describe(resumesAt));
  }

  #describe(resumesAt: number): string {
    const steps = counted(this.max, 'step');
    const resumes = new Date(resumesAt).toISOString();
    return `This node has reached its limit of ${steps} a day, and takes more from ${resumes}. To go on sooner, restart it with a higher maxStepsPerDay (--max-steps-per-day).`;
  }

  #keyAt(index: number): string {
    return String(this.#oldest + index);
  }

  #age(): void {
    const now = Math.floor(this.node.clock.now());
    // After the clock is put back, no start counts for more than another day.
    for (let index = this.#starts.length - 1; (this.#starts[index] ?? now) > now; index--) {
      this.#starts[index] = now;
      this.#table.put(this.#keyAt(index), now);
    }
    while ((this.#starts[0] ?? now) <= now - DAY_MS) {
      this.#starts.shift();
      this.#table.delete(this.#keyAt(0));
      this.#table.put(OLDEST, ++this.#oldest);
    }
  }

  #review(): void {
    const { events, clock } = this.node;
    const { resumesAt } = this;
    const wasReached = this.#isReached;
    this.#isReached = resumesAt !== undefined;
    if (resumesAt !== undefined) {
      if (!wasReached) events.notice('warning', this.#describe(resumesAt));
      this.#alarm.within(Math.min(RECHECK_MS, resumesAt - clock.now()));
    } else if (wasReached) {
      events.notice('info', 'This node is under its daily limit again, and takes steps.');
      this.onResume();
    }
  }
}
