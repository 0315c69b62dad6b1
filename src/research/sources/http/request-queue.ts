/** The requests of all of a user's processes to one service: one at a time, and no faster than the service allows. */
import pLimit from 'p-limit';
import { raceSignal } from 'race-signal';
import { systemClock } from '../../../node/adapters/clock.js';
import { type Lock, tryLock, UNSHARED } from './shared-pace.js';

async function sleep(delayMs: number, signal?: AbortSignal): Promise<void> {
  let cancel = (): void => {};
  const elapsed = new Promise<void>((resolve) => {
    cancel = systemClock.after(delayMs, resolve);
  });
  await raceSignal(elapsed, signal).finally(cancel);
}

/** A caller is better told that the service is down than kept waiting for longer. */
export const MAX_WAIT_MS = 60_000;

const LOCK_POLL_MS = 20;

export class PausedTooLong extends Error {
  constructor(waitMs: number) {
    super(`it asked for no more requests for ${Math.ceil(waitMs / 1000)} s`);
  }
}

export class RequestQueue {
  readonly #inOrder = pLimit(1);
  #lastEndedAt = Number.NEGATIVE_INFINITY;
  #pausedUntil = Number.NEGATIVE_INFINITY;

  constructor(private readonly service: string) {}

  /** The interval runs from the end of the last request, since only then has the service surely counted it. */
  run<Value>(intervalMs: number, request: () => Promise<Value>, signal?: AbortSignal): Promise<Value> {
    const result = this.#inOrder(async () => {
      // Waiting first without the lock lets another process go next.
      await this.#untilDue(intervalMs, signal);
      const lock = intervalMs > 0 ? await this.#lock(signal) : UNSHARED;
      try {
        await this.#untilDue(intervalMs, signal);
        return await this.#recorded(lock, request);
      } finally {
        lock.release();
      }
    });
    return raceSignal(result, signal);
  }

  async #untilDue(intervalMs: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    const now = systemClock.monotonic();
    if (this.#pausedUntil - now > MAX_WAIT_MS) throw new PausedTooLong(this.#pausedUntil - now);
    const waitMs = Math.max(this.#pausedUntil, this.#lastEndedAt + intervalMs) - now;
    if (waitMs > 0) await sleep(waitMs, signal);
  }

  /** Takes the lock, and learns of the last request that any process made. */
  async #lock(signal?: AbortSignal): Promise<Lock> {
    for (;;) {
      const lock = await tryLock(this.service);
      if (lock?.last) {
        const agoMs = systemClock.now() - lock.last.endedAt;
        // If the machine's clock was set back, the request counts as having ended now.
        if (agoMs < 0) lock.record({ ...lock.last, endedAt: systemClock.now() });
        const endedAt = systemClock.monotonic() - Math.max(0, agoMs);
        this.#lastEndedAt = Math.max(this.#lastEndedAt, endedAt);
        this.#pausedUntil = Math.max(this.#pausedUntil, endedAt + lock.last.pauseMs);
      }
      if (lock) return lock;
      await sleep(LOCK_POLL_MS, signal);
    }
  }

  async #recorded<Value>(lock: Lock, request: () => Promise<Value>): Promise<Value> {
    // Also recorded beforehand, because a process that exits in mid-request gives up the lock at once.
    lock.record({ endedAt: systemClock.now(), pauseMs: 0 });
    try {
      return await request();
    } finally {
      this.#lastEndedAt = systemClock.monotonic();
      lock.record({ endedAt: systemClock.now(), pauseMs: Math.max(0, this.#pausedUntil - this.#lastEndedAt) });
    }
  }

  /** Makes every caller wait, since a service that turns one away would turn them all away. */
  pauseFor(delayMs: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, systemClock.monotonic() + delayMs);
  }
}

const queues = new Map<string, RequestQueue>();

export function queueFor(service: string, baseUrl: string): RequestQueue {
  const key = `${service} ${baseUrl}`;
  const queue = queues.get(key) ?? new RequestQueue(key);
  queues.set(key, queue);
  return queue;
}
