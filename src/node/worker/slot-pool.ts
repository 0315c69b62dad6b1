import type { WorkHandler } from '../../operations/engine.js';
import { LIMITS } from '../../protocol/limits.js';
import type { RunningAttempt } from './attempt.js';

/** One `work` handler and its slots. An attempt gives up its slot while it waits for approval. */
export class SlotPool {
  /** The attempts that have a slot. */
  readonly running = new Set<RunningAttempt>();
  readonly #suspended = new Set<RunningAttempt>();
  /** Suspended attempts that were approved and wait for a slot, longest first, each with the calls to wake. */
  readonly #queue = new Map<RunningAttempt, (() => void)[]>();

  constructor(
    readonly handler: WorkHandler,
    readonly concurrency: number,
  ) {}

  get free(): number {
    return this.concurrency - this.running.size;
  }

  get holdings(): RunningAttempt[] {
    return [...this.running, ...this.#suspended];
  }

  get queued(): RunningAttempt[] {
    return [...this.#queue.keys()];
  }

  isSuspended(holding: RunningAttempt): boolean {
    return this.#suspended.has(holding);
  }

  /** Every beat lists the attempts that are held, so past a limit they keep their slots and no more are taken. */
  suspend(holding: RunningAttempt): void {
    if (this.#suspended.size >= LIMITS.concurrency || !this.running.delete(holding)) return;
    this.#suspended.add(holding);
    this.#fill();
  }

  /** Resolves once a suspended attempt has a slot again, or has left the queue. */
  resume(holding: RunningAttempt): Promise<void> {
    return new Promise((resolve) => {
      this.#queue.set(holding, [...(this.#queue.get(holding) ?? []), resolve]);
      this.#fill();
    });
  }

  leaveQueue(holding: RunningAttempt): void {
    for (const wake of this.#queue.get(holding) ?? []) wake();
    this.#queue.delete(holding);
  }

  remove(holding: RunningAttempt): void {
    this.running.delete(holding);
    this.#suspended.delete(holding);
    this.leaveQueue(holding);
    this.#fill();
  }

  #fill(): void {
    for (const holding of this.#queue.keys()) {
      if (this.free === 0) return;
      this.#suspended.delete(holding);
      this.running.add(holding);
      this.leaveQueue(holding);
    }
  }
}
