import { SocietyError } from '../../errors.js';
import type { Job } from '../../job.js';
import type { CallOptions } from '../../operations/engine.js';
import type { Time } from '../ports/index.js';
import type { Watch } from './watch.js';

const SLICE_MS = 10;
/** Ends a slice where the clock stands still during work, as a simulated one does. */
const PIECES_PER_SLICE = 256;

export interface Pauses {
  readonly clock: Time;
  readonly watch: Watch;
}

/** Runs a job for a short while. Returns its result if it has ended. */
export function sliceOf<Result>(time: Time, job: Job<Result>): { result: Result } | undefined {
  const until = time.monotonic() + SLICE_MS;
  for (let pieces = 0; pieces < PIECES_PER_SLICE && time.monotonic() < until; pieces++) {
    const { done, value } = job.next();
    if (done) return { result: value };
  }
  return undefined;
}

/** A room's loop. It stops a job when the room closes, so a job that writes must run there. */
interface Loop {
  submit(input: 'runSlice', job: Job<unknown>): Promise<{ result: unknown } | undefined>;
}

/** Runs a job in slices, between which the node renews its leases and answers its peers. */
export async function inSlices<Result>(
  on: Pauses | Loop,
  job: Job<Result>,
  { signal }: CallOptions = {},
): Promise<Result> {
  for (;;) {
    if (signal?.aborted) throw new SocietyError('aborted', 'The call was aborted.', { cause: signal.reason });
    const ended = 'submit' in on ? await on.submit('runSlice', job) : sliceOf(on.clock, job);
    if (ended) return ended.result as Result;
    if ('watch' in on) await on.watch.pause(0, signal);
  }
}
