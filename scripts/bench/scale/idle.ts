/** What a daemon costs while nothing happens, and how long the commands that only talk to it take. */
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { LocalMesh, type MeshAgent } from '../../../src/cli/mesh/local-mesh.js';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';
import { residentMb } from './resident.js';

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const BIN = join(ROOT, 'bin/society-node.js');
const COMMANDS = ['status', 'peers', 'chain list', 'approvals', 'summon Nothing --template research_swarm'];
const ROUNDS = 9;
/** Until V8 has finished collecting what starting left behind. */
const SETTLE_MS = 30_000;
const WATCH_MS = 30_000;

/** From the scheduler's nanoseconds, since the ticks in `stat` are too coarse for a fraction of a percent. */
function processorMs(pid: number): number {
  const threads = readdirSync(`/proc/${pid}/task`);
  const nanoseconds = threads.map((id) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${id}/schedstat`, 'utf8'), 10),
  );
  return nanoseconds.reduce((sum, one) => sum + one, 0) / 1e6;
}

async function atRest(name: string, { pid }: MeshAgent, { signal, size }: ScaleContext): Promise<Figure[]> {
  const atStart = residentMb(pid);
  await sleep(SETTLE_MS * size, undefined, { signal });
  const [usedMs, startMs] = [processorMs(pid), performance.now()];
  await sleep(WATCH_MS * size, undefined, { signal });
  const share = (processorMs(pid) - usedMs) / (performance.now() - startMs);
  return [
    { name: `${name}: memory on starting`, value: atStart, unit: 'MB' },
    { name: `${name}: idle memory`, value: residentMb(pid), unit: 'MB', target: { atMost: 130 } },
    { name: `${name}: idle processor`, value: 100 * share, unit: '% of a core', target: { atMost: 1 } },
  ];
}

/** The median time from starting Node to its exit. */
async function timeOf(name: string, args: string[], { signal, size }: ScaleContext): Promise<Figure> {
  const times: number[] = [];
  while (times.length < ROUNDS * size) {
    const startMs = performance.now();
    await promisify(execFile)(process.execPath, args, { signal, cwd: ROOT });
    times.push(performance.now() - startMs);
  }
  return { name, value: times.sort((a, b) => a - b)[times.length >> 1] as number, unit: 'ms' };
}

async function commandTimes({ home }: MeshAgent, context: ScaleContext): Promise<Figure[]> {
  const figures = [await timeOf('Node with nothing to run', ['--eval', ''], context)];
  for (const command of COMMANDS) {
    const figure = await timeOf(
      command.replace(/ Nothing.*/, ''),
      [BIN, ...command.split(' '), '--home', home],
      context,
    );
    figures.push({ ...figure, target: { atMost: 300 } });
  }
  const program = `import { connect } from 'society-node';
    await (await connect({ home: process.argv[1] })).getStatus();`;
  return [
    ...figures,
    await timeOf('connect() and one call', ['--input-type=module', '--eval', program, home], context),
  ];
}

export const idle: ScaleBenchmark = async (context) => {
  if (!existsSync('/proc/self/schedstat')) throw new Error('The idle benchmark reads /proc, and so needs Linux.');
  const meshes: LocalMesh[] = [];
  try {
    const alone = await LocalMesh.start(join(context.folder, 'alone'), [{ name: 'a' }]);
    meshes.push(alone);
    const three = await LocalMesh.start(join(context.folder, 'three'), [{ name: 'a' }, { name: 'b' }, { name: 'c' }]);
    meshes.push(three);
    const resting = await Promise.all([
      atRest('daemon alone', alone.agent('a'), context),
      atRest('daemon with two peers', three.agent('a'), context),
    ]);
    return [...resting.flat(), ...(await commandTimes(three.agent('a'), context))];
  } finally {
    await Promise.all(meshes.map((mesh) => mesh.close()));
  }
};
