import { LIMITS } from '../../protocol/limits.js';
import type { RunningAttempt } from './attempt.js';

/** The slots of one `work` handler. An attempt gives up its slot while it waits for approval. */
export class SlotPool {
  /** The attempts that have a slot. */
  readonly running = new Set<RunningAttempt>();
  readonly #suspended = new Set<RunningAttempt>();
  /** Suspended attempts that were approved and wait for a slot, longest first, each with the calls to wake. */
  readonly #queue = new Map<RunningAttempt, (() => void)[]>();

  constructor(
    readonly concurrency: number,
    /** Runs the handler on an attempt that has been given a slot. */
    readonly start: (attempt: RunningAttempt) => void,
    /** Set for the pool of the node's named commands. */
    readonly commands?: readonly string[],
  ) {}

  get free(): number {
    return this.concurrency - this.running.size;
  }

  get attempts(): RunningAttempt[] {
    return [...this.running, ...this.#suspended];
  }

  get queued(): RunningAttempt[] {
    return [...this.#queue.keys()];
  }

  isSuspended(attempt: RunningAttempt): boolean {
    return this.#suspended.has(attempt);
  }

  /** Every beat lists the attempts that are held, so past a limit they keep their slots and no more are taken. */
  suspend(attempt: RunningAttempt): void {
    if (this.#suspended.size >= LIMITS.concurrency || !this.running.delete(attempt)) return;
    this.#suspended.add(attempt);
    this.#fill();
  }

  /** Resolves once a suspended attempt has a slot again, or has left the queue. */
  resume(attempt: RunningAttempt): Promise<void> {
    return new Promise((resolve) => {
      this.#queue.set(attempt, [...(this.#queue.get(attempt) ?? []), resolve]);
      this.#fill();
    });
  }

  leaveQueue(attempt: RunningAttempt): void {
    for (const wake of this.#queue.get(attempt) ?? []) wake();
    this.#queue.delete(attempt);
  }

  remove(attempt: RunningAttempt): void {
    this.running.delete(attempt);
    this.#suspended.delete(attempt);
    this.leaveQueue(attempt);
    this.#fill();
  }

  #fill(): void {
    for (const attempt of this.#queue.keys()) {
      if (this.free === 0) return;
      this.#suspended.delete(attempt);
      this.running.add(attempt);
      this.leaveQueue(attempt);
    }
  }
}
