/** Keeps a daemon's memory near to what it uses. A program that embeds a node decides this for itself. */
import { setFlagsFromString } from 'node:v8';

const HEAP_GROWTH_PERCENT = 50;
const POLL_MS = 5_000;
/** The collection takes about 100 ms, so it waits for a spell in which the event loop was this idle. */
const QUIET_UTILISATION = 0.05;

/** The inspector is the only way to ask for a collection that also shrinks the heap. This session opens no port. */
async function collect(): Promise<void> {
  const { Session } = await import('node:inspector');
  const session = new Session();
  session.connect();
  // Disconnecting inside the callback would deadlock.
  session.post('HeapProfiler.collectGarbage', () => setImmediate(() => session.disconnect()));
}

/** On a machine with plenty of memory, V8 would let the heap grow to four times what is live before collecting it. */
export function limitHeapGrowth(): void {
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
}

/**
 * Starting leaves 30 MB of garbage and spare heap, which V8 may keep for good in a process that then does little. This
 * releases it once, unless `stop` aborts first.
 */
export function releaseMemoryWhenQuiet(stop: AbortSignal): void {
  let last = performance.eventLoopUtilization();
  const timer = setInterval(() => {
    const isQuiet = performance.eventLoopUtilization(last).utilization < QUIET_UTILISATION;
    last = performance.eventLoopUtilization();
    if (isQuiet || stop.aborted) clearInterval(timer);
    if (isQuiet && !stop.aborted) collect().catch(() => 'Node was built without the inspector');
  }, POLL_MS).unref();
}
