import type { Engine } from '../operations/engine.js';

/** No event says that a retry's backoff is over. */
const LOOK_AGAIN_MS = 500;

/** Resolves when a step may have become claimable, after `timeoutMs` at the latest, or when `signal` aborts. */
export function nextNews(engine: Engine, timeoutMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, signal.aborted ? 0 : Math.min(timeoutMs, LOOK_AGAIN_MS));
    const unsubscribe = engine.subscribe(wake);
    signal.addEventListener('abort', wake);
    function wake(): void {
      clearTimeout(timer);
      unsubscribe();
      signal.removeEventListener('abort', wake);
      resolve();
    }
  });
}
