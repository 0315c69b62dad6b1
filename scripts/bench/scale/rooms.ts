/**
 * One room at three sizes, over libp2p on loopback: a leader in a process of its own, and workers in two more. The
 * middle one is run again with a leader that listens nowhere and joins by a worker's invite, so that no worker can dial it.
 * `ROOMS_WORKFLOW` names a JSON file of `{goal, steps}` to run, and `ROOMS_NODES` other sizes, as in `10,50`.
 */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { USER_CWD } from '../../support/script.js';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';
import { generatedWorkflow, type Workflow } from './generated-workflow.js';
import type { Orders, Reply } from './rooms-host.js';

const NODES = [10, 30, 100];
const MIN_NODES = 3;
const GROUPS = 22;
const SETTLE_MS = 10_000;
const IDLE_MS = 20_000;
const TIMEOUT_MS = 300_000;
const LEADER_TRAFFIC = 'workflow traffic of the leader';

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

interface Room {
  count: number;
  isLeaderDialled: boolean;
}

async function startRoom([leader, ...others]: [Host, Host, Host], { count, isLeaderDialled }: Room, folder: string) {
  const workersAt = (at: number) => ({ folder: join(folder, String(at)), count: (count - 1 + at) >> 1, works: true });
  const own = { folder: join(folder, 'leader'), count: 1, works: false };
  const invite = await (isLeaderDialled
    ? leader.order('start', own)
    : others[0].order('start', { ...workersAt(0), count: 1 }));
  await Promise.all(others.map((host, at) => host.order('start', { ...workersAt(at), invite })));
  if (!isLeaderDialled) await leader.order('start', { ...own, invite, listen: [] });
}

const nameOf = ({ count, isLeaderDialled }: Room): string =>
  `${count} nodes${isLeaderDialled ? '' : ', leader not dialled'}`;

async function measure(room: Room, workflow: Workflow, { folder, signal, log }: ScaleContext): Promise<Figure[]> {
  const { count } = room;
  const [leader, ...others] = [startHost(signal), startHost(signal), startHost(signal)] as const;
  const hosts: [Host, Host, Host] = [leader, ...others];
  const workers = count - 1;
  const figure = (name: string, value: number, unit: string): Figure => ({
    name: `${nameOf(room)}: ${name}`,
    value,
    unit,
  });
  try {
    const startMs = performance.now();
    await startRoom(hosts, room, join(folder, nameOf(room)));
    await Promise.all(hosts.map((host) => host.order('meet', { peers: workers, timeoutMs: TIMEOUT_MS })));
    log(`${nameOf(room)}: all have met after ${((performance.now() - startMs) / 1_000).toFixed(1)} s.`);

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
      figure(LEADER_TRAFFIC, busy.leaderBytes / 1e6, 'MB'),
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
  const workflow: Workflow = path
    ? JSON.parse(readFileSync(resolve(USER_CWD, path), 'utf8'))
    : generatedWorkflow(GROUPS);
  context.log(`${workflow.goal}: ${workflow.steps.length} steps. Traffic is what a node sends and receives.`);
  const figures: Figure[] = [];
  const dialled = [...new Set(counts)].sort((a, b) => a - b).map((count) => ({ count, isLeaderDialled: true }));
  const [smallest, largest] = [dialled[0] as Room, dialled.at(-1) as Room];
  const middle = dialled[(dialled.length - 1) >> 1] as Room;
  for (const room of [...dialled, { ...middle, isLeaderDialled: false }])
    figures.push(...(await measure(room, workflow, context)));
  if (smallest === largest) return figures;
  const trafficIn = (room: Room): number =>
    (figures.find(({ name }) => name === `${nameOf(room)}: ${LEADER_TRAFFIC}`) as Figure).value;
  const name = `${LEADER_TRAFFIC}, ${largest.count} nodes ÷ ${smallest.count}`;
  return [...figures, { name, value: trafficIn(largest) / trafficIn(smallest), unit: 'times', target: { atMost: 3 } }];
};
