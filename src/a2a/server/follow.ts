/** Follows one task for one request. */
import { setTimeout as delay } from 'node:timers/promises';
import type { Engine } from '../../operations/engine.js';
import { isRunning } from './output-tail.js';
import type { TaskRecord } from './task-store.js';
import type { Snapshot, Tasks } from './tasks.js';

/** The least time between two readings of a chain, and what each of its steps adds to that. */
const PAUSE_MS = 20;
const PAUSE_PER_STEP_MS = 0.2;
const OUTPUT_MS = 250;
/** Why a step waits also depends on who is in the room, which changes with no event of the chain's. */
const REFRESH_MS = 5_000;

/** The task now, after each change, and often while a step runs. It never ends by itself, and throws on `signal`. */
export async function* snapshotsOf(
  { engine, tasks }: { engine: Engine; tasks: Tasks },
  task: TaskRecord,
  signal: AbortSignal,
): AsyncGenerator<Snapshot, never> {
  let changed = new AbortController();
  const unsubscribe = engine.subscribe((event) => {
    if ('chain_id' in event && event.chain_id === task.id) changed.abort();
  });
  const stop = (): void => changed.abort();
  signal.addEventListener('abort', stop);
  try {
    for (;;) {
      signal.throwIfAborted();
      changed = new AbortController();
      const snapshot = await tasks.read(task);
      const { steps } = snapshot.chain;
      const waitMs = steps.some(isRunning) ? OUTPUT_MS : REFRESH_MS;
      for (let waited = 0; waited === 0 || (waited < REFRESH_MS && !changed.signal.aborted); waited += waitMs) {
        yield snapshot;
        await delay(waitMs, undefined, { signal: changed.signal }).catch(() => {});
      }
      await delay(PAUSE_MS + PAUSE_PER_STEP_MS * steps.length, undefined, { signal });
    }
  } finally {
    unsubscribe();
    signal.removeEventListener('abort', stop);
  }
}
