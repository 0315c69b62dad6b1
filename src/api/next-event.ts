import type { Engine } from '../operations/engine.js';

/** The end of a retry's backoff raises no event, so it has to be polled for. */
const POLL_MS = 500;

/** Resolves when a step may have become claimable, after `timeoutMs` at the latest, or when `signal` aborts. */
export function nextEvent(engine: Engine, timeoutMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, signal.aborted ? 0 : Math.min(timeoutMs, POLL_MS));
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
