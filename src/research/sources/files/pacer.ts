import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 50;

/** Lets long synchronous work give way to the event loop, which renews leases, and stop when it is aborted. */
export class Pacer {
  #until = performance.now() + SLICE_MS;

  constructor(private readonly signal?: AbortSignal) {}

  /** Ask this before `pause`, since an await for each of thousands of files would cost more than the work. */
  get isDue(): boolean {
    return this.signal?.aborted || performance.now() > this.#until;
  }

  async pause(): Promise<void> {
    await setImmediate();
    this.signal?.throwIfAborted();
    this.#until = performance.now() + SLICE_MS;
  }
}

export async function pacedMap<Item, Result>(
  items: readonly Item[],
  change: (item: Item) => Result,
  signal: AbortSignal,
): Promise<Result[]> {
  const pacer = new Pacer(signal);
  const results: Result[] = [];
  for (const item of items) {
    if (pacer.isDue) await pacer.pause();
    results.push(change(item));
  }
  return results;
}
