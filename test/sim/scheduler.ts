import TinyQueue from 'tinyqueue';
import type { Cancel } from '../../src/node/ports/index.js';

const DEFAULT_WITHIN_MS = 10 * 60_000;
const MAX_EVENTS_AT_ONE_INSTANT = 1_000_000;
const MAX_TURNS_QUEUED = 512;
const MIN_POLL_MS = 5;

export interface WaitOptions {
  /** Virtual time after which the wait fails. Ten minutes by default. */
  withinMs?: number;
}

interface Scheduled {
  readonly atMs: number;
  readonly order: number;
  task: (() => void) | undefined;
}

interface Waiter {
  readonly deadlineMs: number;
  isDone(): boolean;
  resolve(inTime: boolean): void;
  reject(error: unknown): void;
}

type Truthy<Value> = Exclude<Value, false | 0 | '' | null | undefined>;

/** Virtual time, in whole milliseconds. It moves only while somebody waits in `run`, `until` or `advance`. */
export class Scheduler {
  nowMs = 0;
  readonly #queue = new TinyQueue<Scheduled>([], (a, b) => a.atMs - b.atMs || a.order - b.order);
  #waiters: Waiter[] = [];
  #scheduled = 0;
  #eventsAtThisInstant = 0;
  #turnsQueued = 0;
  #turnsNextTime = 1;

  /** `label` is in every failure, so that it can be replayed. */
  constructor(private readonly label: string) {}

  after(delayMs: number, task: () => void): Cancel {
    const atMs = this.nowMs + (delayMs > 0 ? Math.ceil(delayMs) : 0);
    const event: Scheduled = { atMs, order: this.#scheduled++, task };
    this.#queue.push(event);
    return () => {
      event.task = undefined;
    };
  }

  /** Runs every event that is due in the next `ms`. */
  async advance(ms: number): Promise<void> {
    await this.#drive(() => false, ms);
  }

  /** Moves time until `work` settles, and settles as it does. */
  async run<Value>(work: Promise<Value>, { withinMs = DEFAULT_WITHIN_MS }: WaitOptions = {}): Promise<Value> {
    let isSettled = false;
    const settle = () => {
      isSettled = true;
    };
    work.then(settle, settle);
    if (!(await this.#drive(() => isSettled, withinMs))) throw this.#overdue('The promise did not settle', withinMs);
    return work;
  }

  /** Moves time until `condition` gives something truthy. It is tried after every event, or polled if it is async. */
  async until<Value>(
    condition: () => Value | Promise<Value>,
    { withinMs = DEFAULT_WITHIN_MS }: WaitOptions = {},
  ): Promise<Truthy<Value>> {
    const startMs = this.nowMs;
    for (let answer = condition(); ; ) {
      const value = answer instanceof Promise ? await this.run(answer, { withinMs }) : answer;
      if (value) return value as Truthy<Value>;
      const waitedMs = this.nowMs - startMs;
      if (waitedMs >= withinMs) throw this.#overdue(`${condition} did not hold`, withinMs);
      if (answer instanceof Promise) {
        await this.advance(Math.min(Math.max(MIN_POLL_MS, waitedMs / 100), withinMs - waitedMs));
        answer = condition();
      } else {
        await this.#drive(() => {
          answer = condition();
          return Boolean(answer);
        }, withinMs - waitedMs);
      }
    }
  }

  #overdue(what: string, withinMs: number): Error {
    return new Error(`${what} within ${withinMs} virtual ms (${this.label}, at ${this.nowMs} ms).`);
  }

  #drive(isDone: () => boolean, withinMs: number): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#waiters.push({ deadlineMs: this.nowMs + Math.ceil(withinMs), isDone, resolve, reject });
      this.#turnsNextTime = 4;
      this.#queueTurns();
    });
  }

  /** Node drains promise jobs between immediates, and queueing many at once spares a poll for I/O between each. */
  #queueTurns(): void {
    if (this.#turnsQueued > 0 || this.#waiters.length === 0) return;
    for (; this.#turnsQueued < this.#turnsNextTime; this.#turnsQueued++) setImmediate(this.#turn);
    this.#turnsNextTime = Math.min(2 * this.#turnsNextTime, MAX_TURNS_QUEUED);
  }

  readonly #turn = (): void => {
    this.#turnsQueued--;
    try {
      this.#step();
    } catch (error) {
      for (const waiter of this.#waiters.splice(0)) waiter.reject(error);
    }
    this.#queueTurns();
  };

  /** Releases one waiter or runs one event, so that whatever follows from either happens before time moves again. */
  #step(): void {
    let mostUrgent: Waiter | undefined;
    for (const waiter of this.#waiters) {
      if (waiter.isDone()) {
        this.#release(waiter, true);
        return;
      }
      if (!mostUrgent || waiter.deadlineMs < mostUrgent.deadlineMs) mostUrgent = waiter;
    }
    if (!mostUrgent) return;

    while (this.#queue.length > 0 && !this.#queue.peek()?.task) this.#queue.pop();
    const next = this.#queue.peek();
    if (next && next.atMs <= mostUrgent.deadlineMs) {
      this.#queue.pop();
      this.#moveTo(next.atMs);
      next.task?.();
    } else {
      this.#moveTo(mostUrgent.deadlineMs);
      this.#release(mostUrgent, false);
    }
  }

  #release(waiter: Waiter, inTime: boolean): void {
    this.#waiters = this.#waiters.filter((other) => other !== waiter);
    waiter.resolve(inTime);
  }

  #moveTo(atMs: number): void {
    this.#eventsAtThisInstant = atMs === this.nowMs ? this.#eventsAtThisInstant + 1 : 0;
    this.nowMs = atMs;
    if (this.#eventsAtThisInstant > MAX_EVENTS_AT_ONE_INSTANT) {
      throw new Error(`Something keeps rescheduling itself with no delay (${this.label}, at ${atMs} ms).`);
    }
  }
}
