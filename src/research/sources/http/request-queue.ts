/** The requests of one process to one service: one at a time, and no faster than the service allows. */
import pLimit from 'p-limit';
import { raceSignal } from 'race-signal';
import { systemClock } from '../../../node/adapters/clock.js';

async function sleep(delayMs: number, signal?: AbortSignal): Promise<void> {
  let cancel = (): void => {};
  const elapsed = new Promise<void>((resolve) => {
    cancel = systemClock.after(delayMs, resolve);
  });
  await raceSignal(elapsed, signal).finally(cancel);
}

/** A caller is better told that the service is down than kept waiting for longer. */
export const MAX_WAIT_MS = 60_000;

export class PausedTooLong extends Error {
  constructor(waitMs: number) {
    super(`it asked for no more requests for ${Math.ceil(waitMs / 1000)} s`);
  }
}

export class RequestQueue {
  readonly #inOrder = pLimit(1);
  #lastEndedAt = Number.NEGATIVE_INFINITY;
  #pausedUntil = Number.NEGATIVE_INFINITY;

  /** The interval runs from the end of the last request, since only then has the service surely counted it. */
  run<Value>(intervalMs: number, request: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const result = this.#inOrder(async () => {
      signal?.throwIfAborted();
      const now = systemClock.monotonic();
      if (this.#pausedUntil - now > MAX_WAIT_MS) throw new PausedTooLong(this.#pausedUntil - now);
      const waitMs = Math.max(this.#pausedUntil, this.#lastEndedAt + intervalMs) - now;
      if (waitMs > 0) await sleep(waitMs, signal);
      try {
        return await request();
      } finally {
        this.#lastEndedAt = systemClock.monotonic();
      }
    });
    return raceSignal(result, signal);
  }

  /** Makes every caller wait, since a service that turns one away would result them all away. */
  pauseFor(delayMs: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, systemClock.monotonic() + delayMs);
  }
}

const queues = new Map<string, RequestQueue>();

export function queueFor(service: string, baseUrl: string): RequestQueue {
  const key = `${service} ${baseUrl}`;
  const queue = queues.get(key) ?? new RequestQueue();
  queues.set(key, queue);
  return queue;
}
