/**
 * What one step of each of the benchmark's workloads may cost, summed over a leader and two workers in the simulator.
 * These counts do not depend on the machine. `npm run bench -- --simulated` prints them.
 */
import { expect, test } from 'vitest';
import { type Counts, KINDS } from '../scripts/bench/counter.js';
import { countInSimulator } from '../scripts/bench/run-simulated.js';
import { WORKLOADS, type Workload } from '../scripts/bench/workloads.js';

const BUDGETS: Record<Workload['id'], Counts> = {
  sequence: { commits: 1.1, encodes: 16, keys: 12, hashes: 17, signatures: 2.2, checks: 4.4, syncs: 2 },
  'fan-out': { commits: 0.05, encodes: 5, keys: 3.7, hashes: 12, signatures: 0.1, checks: 0.2, syncs: 0.08 },
  chains: { commits: 2.7, encodes: 30, keys: 28, hashes: 37, signatures: 0.33, checks: 0.22, syncs: 0.08 },
};

test.each(WORKLOADS)('a step of $name keeps to its budget', async ({ id, work }) => {
  const counts = await countInSimulator(work);
  for (const kind of KINDS) {
    expect.soft(counts[kind], `${kind} are no longer reported to src/counts.ts`).toBeGreaterThan(0);
    expect.soft(counts[kind], `${kind} a step`).toBeLessThanOrEqual(BUDGETS[id][kind]);
  }
});
