import type { Job } from '../../job.js';
import type { CallOptions } from '../../operations/engine.js';
import type { Context } from '../context.js';

const SLICE_MS = 10;
/** Ends a slice where the clock stands still during work, as a simulated one does. */
const PIECES_PER_SLICE = 256;

/** Runs a job in slices, between which the node renews its leases and answers its peers. */
export async function inSlices<Result>(
  { clock, watch }: Pick<Context, 'clock' | 'watch'>,
  job: Job<Result>,
  { signal }: CallOptions = {},
): Promise<Result> {
  for (;;) {
    const until = clock.monotonic() + SLICE_MS;
    for (let pieces = 0; pieces < PIECES_PER_SLICE && clock.monotonic() < until; pieces++) {
      const { done, value } = job.next();
      if (done) return value;
    }
    await watch.pause(0, signal);
  }
}
