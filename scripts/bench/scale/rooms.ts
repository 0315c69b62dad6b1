/**
 * One room at three sizes, over libp2p on loopback: a leader in a process of its own, and workers in two more.
 * `ROOMS_WORKFLOW` names a JSON file of `{goal, steps}` to run, and `ROOMS_NODES` other sizes, as in `10,50`.
 */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { USER_CWD } from '../../support/script.js';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';
import type { Orders, Reply, Workflow } from './rooms-host.js';

const NODES = [10, 30, 100];
const MIN_NODES = 3;
const SETTLE_MS = 10_000;
const IDLE_MS = 20_000;
const TIMEOUT_MS = 300_000;

/** 902 steps: 22 groups, in each of which 25 steps feed a merge, and 14 need both that and one more. */
function generatedWorkflow(): Workflow {
  const step = (step_id: string, depends_on: string[] = []) => ({ step_id, description: step_id, depends_on });
  const steps = Array.from({ length: 22 }, (_, group) => {
    const parts = Array.from({ length: 25 }, (_, at) => `part_${group}_${at}`);
    const [merge, filter] = [`merge_${group}`, `filter_${group}`];
    const uses = Array.from({ length: 14 }, (_, at) => step(`use_${group}_${at}`, [merge, filter]));
    return [...parts.map((id) => step(id)), step(merge, parts), step(filter), ...uses];
  });
  return { goal: 'A generated workflow', steps: steps.flat() };
}

/** It takes one order at a time. */
function startHost(signal: AbortSignal) {
  const child = fork(new URL('./rooms-host.ts', import.meta.url));
  const exited = once(child, 'exit');
  return {
    async order<Name extends keyof Orders>(name: Name, input: Parameters<Orders[Name]>[0]) {
      child.send({ name, input });
      const [reply] = (await Promise.race([
        once(child, 'message', { signal }),
        exited.then(() => Promise.reject(new Error('A process of nodes has exited.'))),
      ])) as [Reply];
      if ('error' in reply) throw new Error(reply.error);
      return reply.value as Awaited<ReturnType<Orders[Name]>>;
    },
    stop(): Promise<unknown> {
      if (child.connected) child.disconnect();
      return exited;
    },
  };
}
type Host = ReturnType<typeof startHost>;

/** What was used while `work` ran. Bytes are those sent and received together. */
async function usageDuring(hosts: Host[], workers: number, work: () => Promise<unknown>) {
  const read = () => Promise.all(hosts.map((host) => host.order('usage', {})));
  const [before, startMs] = [await read(), performance.now()];
  await work();
  const after = await read();
  const spent = (field: 'bytes' | 'processorMs', from: number, to = hosts.length): number =>
    after.slice(from, to).reduce((sum, usage, at) => sum + usage[field] - (before[from + at]?.[field] ?? 0), 0);
  return {
    seconds: (performance.now() - startMs) / 1_000,
    leaderBytes: spent('bytes', 0, 1),
    workerBytes: spent('bytes', 1) / workers,
    workerMs: spent('processorMs', 1) / workers,
    connections: after.slice(1).reduce((sum, { open }) => sum + open, 0) / workers,
  };
}

async function measure(count: number, workflow: Workflow, { folder, signal, log }: ScaleContext): Promise<Figure[]> {
  const [leader, ...others] = [startHost(signal), startHost(signal), startHost(signal)] as const;
  const hosts = [leader, ...others];
  const workers = count - 1;
  const figure = (name: string, value: number, unit: string): Figure => ({
    name: `${count} nodes: ${name}`,
    value,
    unit,
  });
  try {
    const startMs = performance.now();
    const invite = await leader.order('start', { folder: join(folder, `${count}-leader`), count: 1 });
    await Promise.all(
      others.map((host, at) =>
        host.order('start', { folder: join(folder, `${count}-${at}`), count: (workers + at) >> 1, invite }),
      ),
    );
    await Promise.all(hosts.map((host) => host.order('meet', { peers: workers, timeoutMs: TIMEOUT_MS })));
    log(`${count} nodes have all met after ${((performance.now() - startMs) / 1_000).toFixed(1)} s.`);

    await sleep(SETTLE_MS, undefined, { signal });
    const idle = await usageDuring(hosts, workers, () => sleep(IDLE_MS, undefined, { signal }));
    log(`Idle, they use ${((idle.workerMs * workers) / idle.seconds / 1_000).toFixed(2)} cores.`);

    let copies: { status: string; digest: string }[] = [];
    const busy = await usageDuring(hosts, workers, async () => {
      const chain = await leader.order('summon', workflow);
      copies = (await Promise.all(hosts.map((host) => host.order('wait', { chain, timeoutMs: TIMEOUT_MS })))).flat();
    });
    if (copies[0]?.status !== 'completed') log(`The chain ended as ${copies[0]?.status}.`);
    const agreeing = copies.filter(({ status, digest }) => status === 'completed' && digest === copies[0]?.digest);
    const ran = (await Promise.all(others.map((host) => host.order('stepsRun', {})))).flat();
    const distinct = new Set(ran).size;

    return [
      { ...figure('hold the same completed chain', agreeing.length, 'nodes'), target: { atLeast: count } },
      { ...figure('steps run', distinct, 'steps'), target: { atLeast: workflow.steps.length } },
      figure('steps run again', ran.length - distinct, 'steps'),
      figure('connections of a worker', idle.connections, 'sockets'),
      figure('idle traffic of a worker', idle.workerBytes / idle.seconds / 1e3, 'kB/s'),
      figure('idle traffic of the leader', idle.leaderBytes / idle.seconds / 1e3, 'kB/s'),
      figure('idle processor of a worker', idle.workerMs / idle.seconds / 10, '% of a core'),
      figure('workflow, until every node has it', busy.seconds, 's'),
      figure('workflow traffic of a worker', busy.workerBytes / 1e6, 'MB'),
      figure('workflow traffic of the leader', busy.leaderBytes / 1e6, 'MB'),
      figure('workflow processor of a worker', busy.workerMs / 1e3, 's'),
    ];
  } finally {
    await Promise.all(hosts.map((host) => host.stop()));
  }
}

export const rooms: ScaleBenchmark = async (context) => {
  const { ROOMS_WORKFLOW: path, ROOMS_NODES: sizes } = process.env;
  const counts =
    sizes?.split(',').map(Number) ?? NODES.map((count) => Math.max(MIN_NODES, Math.round(count * context.size)));
  if (!counts.every((count) => Number.isInteger(count) && count >= MIN_NODES)) {
    throw new Error(`ROOMS_NODES takes whole numbers from ${MIN_NODES} up, as in 10,50.`);
  }
  const workflow: Workflow = path ? JSON.parse(readFileSync(resolve(USER_CWD, path), 'utf8')) : generatedWorkflow();
  context.log(`${workflow.goal}: ${workflow.steps.length} steps. Traffic is what a node sends and receives.`);
  const figures: Figure[] = [];
  for (const count of new Set(counts)) figures.push(...(await measure(count, workflow, context)));
  return figures;
};
