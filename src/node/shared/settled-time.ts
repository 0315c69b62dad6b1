import type { Time } from '../ports/index.js';

/** Timers stand still while a laptop sleeps, so due times are checked against the wall clock this often. */
export const WALL_CHECK_MS = 5_000;
/** How long the wall clock must keep a new setting before anything that cannot be undone rests on it. */
const SETTLE_MS = 2 * 60_000;
/** The two clocks are read one after the other, so their difference always varies a little. */
const JUMP_MS = 1_000;
const SETTINGS_KEPT = 64;

export interface TimeRange {
  readonly earliest: number;
  readonly latest: number;
}

/**
 * The wall clock, for decisions that cannot be undone. After a jump, the time by the earlier setting stays possible for a
 * while. A jump shows as a change in the wall clock's distance from the monotonic one, and so does a sleep.
 */
export class SettledTime {
  readonly #start: { wall: number; monotonic: number };
  #offset: number;
  #earlier: { offset: number; until: number }[] = [];

  constructor(private readonly time: Time) {
    this.#start = { wall: time.now(), monotonic: time.monotonic() };
    this.#offset = this.#start.wall - this.#start.monotonic;
  }

  /** What the time can be. Both ends are the present unless the clock has jumped of late. */
  range(): TimeRange {
    const [now, monotonic] = [this.time.now(), this.time.monotonic()];
    const offset = now - monotonic;
    this.#earlier = this.#earlier.filter(({ until }) => until > monotonic);
    if (Math.abs(offset - this.#offset) > JUMP_MS)
      this.#earlier.splice(SETTINGS_KEPT, 1, { offset: this.#offset, until: monotonic + SETTLE_MS });
    this.#offset = offset;
    const times = [now, ...this.#earlier.map((setting) => monotonic + setting.offset)];
    return { earliest: Math.min(...times), latest: Math.max(...times) };
  }

  /** Whether a deadline has surely passed. One that had passed at the start waits too, as a clock can be wrong at boot. */
  hasPassed(isPastAt: (time: number) => boolean): boolean {
    const isNew = this.time.monotonic() - this.#start.monotonic < SETTLE_MS;
    return isPastAt(this.range().earliest) && !(isNew && isPastAt(this.#start.wall));
  }
}
