import { setTimeout as sleep } from 'node:timers/promises';
import type { Engine } from './engine.js';

const POLL_MS = 125;
/** An engine is idle once its processes together have used less than `IDLE_SHARE` of a core for this many polls. */
const IDLE_POLLS = 4;
const IDLE_SHARE = 0.08;
const MAX_WAIT_MS = 60_000;

/** Resolves to the processor time that the engine has used by then. */
export async function waitUntilIdle(engine: Engine, signal: AbortSignal): Promise<number> {
  const readings: number[] = [];
  while (readings.length * POLL_MS < MAX_WAIT_MS) {
    const used = await engine.processorMs();
    const earlier = readings.at(-IDLE_POLLS);
    if (earlier !== undefined && used - earlier < IDLE_SHARE * IDLE_POLLS * POLL_MS) return used;
    readings.push(used);
    await sleep(POLL_MS, undefined, { signal });
  }
  throw new Error(`${engine.name} was still busy ${MAX_WAIT_MS / 1_000} s after its work had ended.`);
}
