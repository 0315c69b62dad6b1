import type { Cancel, Clock } from '../../src/node/ports/index.js';
import type { Scheduler } from './scheduler.js';

/** One run of a program. Everything that reaches it from outside comes through here, so it can be paused or killed. */
export class SimProcess implements Clock {
  #isAlive = true;
  /** What came due during a pause. Undefined while running. */
  #held: (() => void)[] | undefined;
  #originMs: number;
  #asleepSinceMs: number | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly wallMs: () => number,
  ) {
    this.#originMs = scheduler.nowMs;
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  get isRunning(): boolean {
    return this.#isAlive && !this.#held;
  }

  now(): number {
    return this.wallMs();
  }

  monotonic(): number {
    return (this.#asleepSinceMs ?? this.scheduler.nowMs) - this.#originMs;
  }

  after(delayMs: number, task: () => void): Cancel {
    const dueMs = this.monotonic() + delayMs;
    let isCancelled = false;
    const fire = (): void => {
      if (isCancelled || !this.#isAlive) return;
      if (this.#held) this.#held.push(fire);
      else if (this.monotonic() < dueMs) unschedule = this.scheduler.after(dueMs - this.monotonic(), fire);
      else task();
    };
    let unschedule = this.scheduler.after(delayMs, fire);
    return () => {
      isCancelled = true;
      unschedule();
    };
  }

  /** Runs `task` now, after the pause, or never if the process is dead. */
  interrupt(task: () => void): void {
    if (this.#held) this.#held.push(task);
    else if (this.#isAlive) task();
  }

  pause({ stopClock }: { stopClock: boolean }): void {
    if (!this.#isAlive) return;
    this.#held ??= [];
    if (stopClock) this.#asleepSinceMs ??= this.scheduler.nowMs;
  }

  resume(): void {
    this.#originMs = this.scheduler.nowMs - this.monotonic();
    this.#asleepSinceMs = undefined;
    const held = this.#held ?? [];
    this.#held = undefined;
    for (const task of held) this.scheduler.after(0, () => this.interrupt(task));
  }

  kill(): void {
    this.#isAlive = false;
    this.#held = undefined;
  }
}
