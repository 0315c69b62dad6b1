import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_RECONNECT_MS, RETRY_MS } from '../../api/repeat-wait.js';
import { SocietyError } from '../../errors.js';

/** Runs a task that is safe to repeat, again and again while the daemon restarts. */
export async function acrossRestarts<Result>(task: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
  let givesUpAt: number | undefined;
  for (;;) {
    try {
      return await task();
    } catch (error) {
      givesUpAt ??= performance.now() + DEFAULT_RECONNECT_MS;
      const isAway = error instanceof SocietyError && error.code === 'no_daemon';
      if (!isAway || performance.now() >= givesUpAt) throw error;
    }
    await sleep(RETRY_MS);
    signal?.throwIfAborted();
  }
}
