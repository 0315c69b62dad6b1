import type { Clock } from '../ports/index.js';

/** `setTimeout` fires at once when given a longer delay than this. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: () => Date.now(),
  monotonic: () => performance.now(),
  after(delayMs, task) {
    if (!(delayMs > 0)) {
      const immediate = setImmediate(task);
      return () => clearImmediate(immediate);
    }
    const dueMs = performance.now() + delayMs;
    const wait = (ms: number) => setTimeout(wake, Math.min(Math.ceil(ms), MAX_TIMEOUT_MS));
    // Node's timers round to a millisecond, so even a short one can wake before it is due.
    function wake(): void {
      const remainingMs = dueMs - performance.now();
      if (remainingMs > 0) timer = wait(remainingMs);
      else task();
    }
    let timer = wait(delayMs);
    return () => clearTimeout(timer);
  },
};
