import type { Cancel, Clock } from '../ports/index.js';

/** A clock whose timers all end together. What a task throws goes to `onError`. */
export class Timers implements Clock {
  readonly #pending = new Set<Cancel>();
  #isStopped = false;

  constructor(
    private readonly clock: Clock,
    private readonly onError: (error: unknown) => void,
  ) {}

  now(): number {
    return this.clock.now();
  }

  monotonic(): number {
    return this.clock.monotonic();
  }

  after(delayMs: number, task: () => void): Cancel {
    if (this.#isStopped) return () => {};
    const cancel = this.clock.after(delayMs, () => {
      this.#pending.delete(cancel);
      try {
        task();
      } catch (error) {
        this.onError(error);
      }
    });
    this.#pending.add(cancel);
    return () => {
      if (this.#pending.delete(cancel)) cancel();
    };
  }

  stop(): void {
    this.#isStopped = true;
    for (const cancel of this.#pending) cancel();
    this.#pending.clear();
  }
}

/** A task that runs once, by the earliest of the deadlines that it has been given since it last ran. */
export class Alarm {
  #due: { at: number; cancel: Cancel } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly task: () => void,
  ) {}

  within(delayMs: number): void {
    this.by(this.clock.monotonic() + delayMs);
  }

  /** By the monotonic clock. */
  by(at: number): void {
    if (at >= (this.#due?.at ?? Number.POSITIVE_INFINITY)) return;
    this.clear();
    const cancel = this.clock.after(Math.max(0, Math.ceil(at - this.clock.monotonic())), () => {
      this.#due = undefined;
      this.task();
    });
    this.#due = { at, cancel };
  }

  clear(): void {
    this.#due?.cancel();
    this.#due = undefined;
  }
}

/** Runs `task` once `delayMs` have passed since the last call. It keeps one timer, however often it is called. */
export function debounced(clock: Clock, delayMs: number, task: () => void): () => void {
  let dueAt = 0;
  const alarm: Alarm = new Alarm(clock, () => (clock.monotonic() < dueAt ? alarm.by(dueAt) : task()));
  return () => {
    dueAt = clock.monotonic() + delayMs;
    alarm.by(dueAt);
  };
}

/** Waits for work that may never end, such as an answer from a peer, but only so long. */
export function atMost(clock: Clock, delayMs: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const cancel = clock.after(delayMs, resolve);
    const finish = (): void => {
      cancel();
      resolve();
    };
    work.then(finish, finish);
  });
}
