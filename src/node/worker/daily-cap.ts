/** Counts the attempts that this node has started in the last 24 hours, against `maxStepsPerDay`. */
import { SocietyError } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import type { Store, Table } from '../../state/store.js';
import type { Time } from '../ports/index.js';
import { SettledTime } from '../shared/settled-time.js';

const DAY_MS = 24 * 3_600_000;
const OLDEST = 'oldest';

export class DailyCap {
  /** Start times under consecutive numbers, and the first of those numbers under `OLDEST`. */
  readonly #table: Table<number>;
  readonly #starts: number[] = [];
  #oldest: number;
  readonly #settled: SettledTime;

  constructor(
    time: Time,
    store: Store,
    private readonly max: number,
  ) {
    this.#settled = new SettledTime(time);
    this.#table = store.table('starts');
    this.#oldest = this.#table.get(OLDEST) ?? 0;
    for (;;) {
      const start = this.#table.get(this.#keyAt(this.#starts.length));
      if (start === undefined) break;
      this.#starts.push(start);
    }
  }

  get left(): number {
    this.#age();
    return Math.max(0, this.max - this.#starts.length);
  }

  /** When it can next start one, if it cannot now. */
  get resumesAt(): number | undefined {
    return this.left > 0 ? undefined : (this.#starts.at(-this.max) as number) + DAY_MS;
  }

  /** Why it cannot start one now, if it cannot. */
  get refusal(): SocietyError | undefined {
    const { resumesAt } = this;
    if (resumesAt === undefined) return undefined;
    return new SocietyError(
      'not_eligible',
      `This node has reached its limit of ${counted(this.max, 'step')} a day, and takes more from ${new Date(resumesAt).toISOString()}. To go on sooner, restart it with a higher maxStepsPerDay (--max-steps-per-day).`,
    );
  }

  spend(): void {
    const now = Math.floor(this.#settled.range().latest);
    this.#table.put(this.#keyAt(this.#starts.length), now);
    this.#starts.push(now);
  }

  #keyAt(index: number): string {
    return String(this.#oldest + index);
  }

  /** A clock that is wrong for a moment, either way, must not lift the limit. */
  #age(): void {
    const { earliest, latest } = this.#settled.range();
    const now = Math.floor(latest);
    // After the clock is put back, no start counts for more than another day.
    for (let index = this.#starts.length - 1; (this.#starts[index] ?? now) > now; index--) {
      this.#starts[index] = now;
      this.#table.put(this.#keyAt(index), now);
    }
    while ((this.#starts[0] ?? now) <= earliest - DAY_MS) {
      this.#starts.shift();
      this.#table.delete(this.#keyAt(0));
      this.#table.put(OLDEST, ++this.#oldest);
    }
  }
}
