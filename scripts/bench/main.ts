/** `npm run bench`: what coordination costs, through the public SDK of the build, with every node on disk. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { createNode, type PlanStepInput, type SocietyClient } from 'society-node';
import { inTemporaryFolder, runMain } from '../support/script.js';

const CONCURRENCY = 32;
const ROUNDS = 3;
const TIMEOUT_MS = 120_000;

interface Workload {
  name: string;
  plans: PlanStepInput[][];
  unit: string;
  score(steps: number, ms: number): number;
}

const times = <Item>(length: number, make: (at: number) => Item) => Array.from({ length }, (_, at) => make(at));
const step = (at: number, depends_on: string[] = []) => ({ step_id: `s${at}`, description: 'Nothing.', depends_on });
const sequence = (length: number) => times(length, (at) => step(at, at === 0 ? [] : [`s${at - 1}`]));
const LATENCY = { unit: 'ms a step', score: (steps: number, ms: number) => ms / steps };
const THROUGHPUT = { unit: 'steps a second', score: (steps: number, ms: number) => (1_000 * steps) / ms };

const WORKLOADS: Workload[] = [
  { name: '200 steps in sequence', plans: [sequence(200)], ...LATENCY },
  { name: '1,000-step fan-out', plans: [times(1_000, (at) => step(at))], ...THROUGHPUT },
  { name: '200 five-step chains', plans: times(200, () => sequence(5)), ...THROUGHPUT },
];

function startWorker(home: string, invite: string) {
  const child = fork(new URL('./worker.ts', import.meta.url), [home, String(CONCURRENCY)], {
    env: { ...process.env, SOCIETY_ROOM: invite },
    // Out of the terminal's process group, so that Ctrl-C stops it in order.
    detached: true,
  });
  const exited = once(child, 'exit');
  const nextCount = (): Promise<number> =>
    Promise.race([
      once(child, 'message').then(([count]) => Number(count)),
      exited.then(() => Promise.reject(new Error('A worker has exited.'))),
    ]);
  return {
    ready: nextCount(),
    stepsRun(): Promise<number> {
      child.send('count');
      return nextCount();
    },
    stop(): Promise<unknown> {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}

/** From the first summons until the leader has seen every chain end. */
async function timeOnce(leader: SocietyClient, { name, plans }: Workload, signal: AbortSignal): Promise<number> {
  const startMs = performance.now();
  const chains = await Promise.all(
    plans.map(async (steps) => {
      const { chain_id } = await leader.summon({ goal: name, steps });
      // A signal of its own, because Node warns of a leak when one signal has this many listeners.
      return leader.waitForChain(chain_id, { timeoutMs: TIMEOUT_MS, signal: AbortSignal.any([signal]) });
    }),
  );
  const elapsedMs = performance.now() - startMs;
  const unfinished = chains.find(({ status }) => status !== 'completed');
  if (unfinished) throw new Error(`${name}: a chain ended as ${unfinished.status}. ${unfinished.reason}`);
  return elapsedMs;
}

async function measure(leader: SocietyClient, countSteps: () => Promise<number>, signal: AbortSignal): Promise<void> {
  const format = (score: number) => score.toLocaleString('en-US', { maximumSignificantDigits: 3 });
  for (const workload of WORKLOADS) {
    const planned = workload.plans.flat().length;
    const scores: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const before = await countSteps();
      scores.push(workload.score(planned, await timeOnce(leader, workload, signal)));
      const ran = (await countSteps()) - before;
      if (ran !== planned) throw new Error(`${workload.name}: ${ran} steps ran, and ${planned} should have.`);
    }
    const median = format(scores.toSorted((a, b) => a - b)[Math.floor(ROUNDS / 2)] ?? Number.NaN);
    console.log(
      `${workload.name.padEnd(22)} ${median.padStart(7)} ${workload.unit.padEnd(15)} (${scores.map(format).join('; ')})`,
    );
  }
}

await runMain((interrupted) =>
  inTemporaryFolder(async (folder) => {
    console.log(`Node ${process.version} on ${availableParallelism()} cores of ${cpus()[0]?.model}`);
    console.log(`One leader, two worker processes at concurrency ${CONCURRENCY}, homes in ${folder}`);
    console.log(`The median of ${ROUNDS} rounds, then each round in order; the first is cold.\n`);
    const leader = await createNode({ home: join(folder, 'leader') });
    const { invite } = await leader.getInvite();
    const workers = times(2, (at) => startWorker(join(folder, `worker-${at + 1}`), invite));
    const countSteps = async () =>
      (await Promise.all(workers.map((worker) => worker.stepsRun()))).reduce((sum, count) => sum + count);
    try {
      await Promise.all([
        ...workers.map(({ ready }) => ready),
        leader.waitForPeers(workers.length, { signal: interrupted }),
      ]);
      await measure(leader, countSteps, interrupted);
    } finally {
      await Promise.all(workers.map((worker) => worker.stop()));
      await leader.close();
    }
  }),
);
