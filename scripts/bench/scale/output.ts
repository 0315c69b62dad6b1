/** How soon output reaches a follower on another node, and what a flood of it costs other work. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { LocalMesh, type MeshAgent } from '../../../src/cli/mesh/local-mesh.js';
import { median, msTaken, times } from '../numbers.js';
import type { ScaleBenchmark } from './benchmark.js';
import { residentMb } from './resident.js';

const LINES = 200;
const LINE_GAP_MS = 47;
const STEPS = 200;
const ROUNDS = 5;
/** Long enough for a flood to use up every burst. */
const SETTLE_MS = 1_500;
const COMMANDS = { flood: 'yes "a line of a flood of output" >&2', quiet: 'echo started; sleep 3600' };

type Neighbour = keyof typeof COMMANDS;

/** Runs `task` while a command holds another slot of the writer, and the follower reads all that it can of its output. */
async function beside<Result>(follower: MeshAgent, run: Neighbour, task: () => Promise<Result>): Promise<Result> {
  const { client } = follower;
  const { chain_id } = await client.summon({ goal: 'Write', steps: [{ step_id: run, run, timeout_ms: 3_600_000 }] });
  const output = client.followStep(run, { chain_id });
  if ((await output.next()).done) throw new Error(`The command "${run}" wrote nothing.`);
  const followed = (async () => {
    for await (const _ of output);
  })();
  const [result] = await Promise.all([
    sleep(SETTLE_MS)
      .then(task)
      .finally(() => client.cancelChain(chain_id)),
    followed,
  ]);
  return result;
}

export const output: ScaleBenchmark = async ({ folder, signal, size, log }) => {
  if (!existsSync('/proc/self/status')) throw new Error('The output benchmark reads /proc, and so needs Linux.');
  const [lines, stepCount] = [Math.ceil(LINES * size), Math.ceil(STEPS * size)];
  log(
    `A handler on one daemon logs the time every ${LINE_GAP_MS} ms, ${lines} times, and a client of another follows.`,
  );
  log(
    `Then a sequence of ${stepCount} steps runs on the first, beside a followed command that sleeps or that runs yes.`,
  );
  log(`The two take turns, and each time is the median of ${ROUNDS} rounds after one to warm up.`);
  const commands = Object.entries(COMMANDS).map(([name, command]) => `--command=${name}=${command}`);
  const mesh = await LocalMesh.start(join(folder, 'homes'), [
    { name: 'follower' },
    { name: 'writer', args: [...commands, '--no-sandbox'] },
  ]);
  try {
    const [follower, writer] = [mesh.agent('follower'), mesh.agent('writer')];
    const { client } = follower;
    writer.client.work(
      async ({ step_id }, context) => {
        for (let line = 0; step_id === 'clock' && line < lines; line++) {
          await sleep(LINE_GAP_MS, undefined, { signal: context.signal });
          context.log(`${performance.now()};`);
        }
        return 'done';
      },
      { concurrency: 2 },
    );

    async function delays(): Promise<number[]> {
      const { chain_id } = await client.summon({ goal: 'Tick', steps: [{ step_id: 'clock', description: 'Tick.' }] });
      const all: number[] = [];
      let rest = '';
      for await (const { text } of client.followStep('clock', { chain_id, signal })) {
        const written = (rest + text).split(';');
        rest = written.pop() as string;
        for (const at of written) all.push(performance.now() - Number(at));
      }
      signal.throwIfAborted();
      if (all.length !== lines) throw new Error(`The follower got ${all.length} of ${lines} lines.`);
      return all;
    }
    const steps = times(stepCount, (at) => ({
      step_id: `s${at}`,
      description: 'Nothing.',
      depends_on: at === 0 ? [] : [`s${at - 1}`],
    }));
    const sequence = (): Promise<number> =>
      msTaken(async () => {
        const { chain_id } = await client.summon({ goal: 'Other work', steps });
        const { status, reason } = await client.waitForChain(chain_id, { signal });
        if (status !== 'completed') throw new Error(`The sequence is ${status}: ${reason}`);
      });

    const [alone, flooded] = [await delays(), await beside(follower, 'flood', delays)];
    const taken: Record<Neighbour, number[]> = { quiet: [], flood: [] };
    for (let round = 0; round <= ROUNDS; round++)
      for (const run of ['quiet', 'flood'] as const) taken[run].push(await beside(follower, run, sequence));
    const [quiet, flood] = [median(taken.quiet.slice(1)), median(taken.flood.slice(1))];

    const target = { atMost: 200 };
    return [
      { name: 'to a follower, median', value: median(alone), unit: 'ms', target },
      { name: 'to a follower, slowest', value: Math.max(...alone), unit: 'ms', target },
      { name: 'beside a flood, median', value: median(flooded), unit: 'ms', target },
      { name: 'beside a flood, slowest', value: Math.max(...flooded), unit: 'ms', target },
      { name: 'a sequence beside a quiet command', value: quiet / 1_000, unit: 's' },
      { name: 'beside a flood ÷ that', value: flood / quiet, unit: '×', target: { atMost: 1.2 } },
      { name: "the writer's peak memory", value: residentMb(writer.pid, 'VmHWM'), unit: 'MB' },
    ];
  } finally {
    await mesh.close();
  }
};
