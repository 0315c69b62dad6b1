/**
 * What one step of each of the benchmark's workloads may cost, summed over a leader and two workers in the simulator.
 * These counts do not depend on the machine. `npm run bench -- --simulated` prints them.
 */
import { expect, test } from 'vitest';
import { type Counts, KINDS } from '../scripts/bench/counter.js';
import { countInSimulator } from '../scripts/bench/run-simulated.js';
import { WORKLOADS, type Workload } from '../scripts/bench/workloads.js';

/** About 5% above what is measured, and 10% where the count depends on how a few large batches fall. */
const BUDGETS: Record<Workload['id'], Counts> = {
  sequence: { commits: 1.06, encodes: 15.5, keys: 10.8, hashes: 8.6, signatures: 2.15, checks: 4.3, syncs: 1.5 },
  'fan-out': { commits: 0.04, encodes: 4.65, keys: 3.45, hashes: 9.5, signatures: 0.084, checks: 0.17, syncs: 0.055 },
  chains: { commits: 1.47, encodes: 12.2, keys: 10, hashes: 18.5, signatures: 0.096, checks: 0.18, syncs: 0.056 },
};

test.each(WORKLOADS)('a step of $name keeps to its budget', async ({ id, work }) => {
  const counts = await countInSimulator(work);
  for (const kind of KINDS) {
    expect.soft(counts[kind], `${kind} are no longer reported to src/counts.ts`).toBeGreaterThan(0);
    expect.soft(counts[kind], `${kind} a step`).toBeLessThanOrEqual(BUDGETS[id][kind]);
  }
});
