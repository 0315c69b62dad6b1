/**
 * Counts the operations of a leader and its workers in the simulator, where the same code always gives the same counts.
 * Computing takes no virtual time, so batches are not those of real processes. Each node checks signatures for itself,
 * but all share one cache of Merkle parents, so there are fewer hashes than in separate processes.
 */
import { World } from '../../test/sim/world.js';
import { Counter, type Counts, perStep } from './counter.js';
import { times } from './numbers.js';
import { countTable } from './report.js';
import { planFor, runChain } from './society/work.js';
import { CONCURRENCY, WORKERS, type Work, type Workload } from './workloads.js';

/** Long enough for what nodes defer, such as writing another leader's commits. */
const SETTLE_MS = 2_000;

/** For one step. No other node may be running in this process. */
export async function countInSimulator(work: Work): Promise<Counts> {
  const world = new World();
  const leader = await world.start('leader');
  for (let at = 0; at < WORKERS; at++) {
    const worker = await world.start(`worker-${at}`);
    worker.client.work(() => 'done', { concurrency: CONCURRENCY });
  }
  await world.run(leader.client.waitForPeers(WORKERS));
  await world.advance(SETTLE_MS);

  const counter = new Counter();
  counter.start();
  try {
    await world.run(Promise.all(times(work.chains, () => runChain(leader.client, planFor(work)))));
    await world.advance(SETTLE_MS);
    return perStep([counter.stop()], work);
  } finally {
    counter.stop();
  }
}

interface SimulatedOptions {
  workloads: Workload[];
  signal: AbortSignal;
  log(line: string): void;
}

export async function runSimulated({ workloads, signal, log }: SimulatedOptions) {
  log(`A leader and ${WORKERS} workers at concurrency ${CONCURRENCY}, in the simulator`);
  const counts: Record<string, Counts> = {};
  for (const { name, work } of workloads) {
    signal.throwIfAborted();
    counts[name] = await countInSimulator(work);
  }
  log(`\n${countTable(counts)}`);
  return { counts };
}
