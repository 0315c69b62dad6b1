/** Compares restart time and idle memory with ten times as many finished chains, and times pruning them. */
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from 'society-node';
import { type DaemonProcess, spawnDaemon } from '../../../src/cli/mesh/daemon-process.js';
import { addChains } from '../add-chains.js';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';

const FEW_CHAINS = 1_000;
const GROWTH = 10;
const RESTARTS = 5;
/** Until V8 has finished collecting what starting left behind. */
const SETTLE_MS = 30_000;
const STEPS = [0, 1, 2].map((at) => ({
  step_id: `s${at}`,
  description: 'Nothing.',
  depends_on: at > 0 ? [`s${at - 1}`] : [],
}));

const planOf = () => ({ goal: 'History', steps: STEPS });

const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] as number;

function residentMb(pid: number): number {
  return (Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

function storeMb(home: string): number {
  const store = join(home, 'store');
  const sizeOf = (name: string): number => statSync(join(store, name), { throwIfNoEntry: false })?.size ?? 0;
  return readdirSync(store).reduce((sum, name) => sum + sizeOf(name), 0) / 1e6;
}

/** The time from starting the process until it serves. The two alternate, so that load slows both alike. */
async function restartTimes(homes: string[], signal: AbortSignal): Promise<number[]> {
  const times = homes.map((): number[] => []);
  for (let round = 0; round < RESTARTS; round++) {
    for (const [at, home] of homes.entries()) {
      signal.throwIfAborted();
      const startMs = performance.now();
      const daemon = await spawnDaemon({ home });
      times[at]?.push(performance.now() - startMs);
      await daemon.stop();
    }
  }
  return times.map(median);
}

async function pruneAll(home: string, chains: number, signal: AbortSignal): Promise<Figure[]> {
  const client = await connect({ home });
  try {
    const [before, startMs] = [storeMb(home), performance.now()];
    let [isPruning, slowestMs] = [true, 0];
    const pruning = client.prune({ olderThanMs: 0, signal }).finally(() => {
      isPruning = false;
    });
    const probe = async (): Promise<void> => {
      for (; isPruning; await sleep(20)) {
        const askedMs = performance.now();
        await client.getPeers();
        slowestMs = Math.max(slowestMs, performance.now() - askedMs);
      }
    };
    const [{ removed }] = await Promise.all([pruning, probe()]);
    if (removed.length !== chains) throw new Error(`${removed.length} chains were pruned, of ${chains}.`);
    return [
      { name: 'Pruning them all', value: (performance.now() - startMs) / 1_000, unit: 's' },
      { name: 'Slowest answer meanwhile', value: slowestMs, unit: 'ms' },
      { name: 'Store before pruning', value: before, unit: 'MB' },
      { name: 'Store after pruning', value: storeMb(home), unit: 'MB' },
    ];
  } finally {
    await client.close();
  }
}

function compared(name: string, unit: string, chains: number[], values: number[]): Figure[] {
  const [few, many] = values as [number, number];
  return [
    ...values.map((value, at) => ({ name: `${name}, ${chains[at]?.toLocaleString('en-US')} chains`, value, unit })),
    { name: `${name}, many ÷ few`, value: many / few, unit: '×', target: { atMost: 1.5 } },
  ];
}

export const history: ScaleBenchmark = async ({ folder, signal, size, log }: ScaleContext) => {
  if (!existsSync('/proc/self/status')) throw new Error('The history benchmark reads /proc, and so needs Linux.');
  const few = Math.ceil(FEW_CHAINS * size);
  const many = GROWTH * few;
  const [small, large] = [join(folder, 'few'), join(folder, 'many')];
  log(`One node leads and works through ${many} chains of ${STEPS.length} steps. Its home is copied after ${few}.`);
  await addChains(large, few, planOf, signal);
  cpSync(large, small, { recursive: true });
  await addChains(large, many - few, planOf, signal);

  log(`A daemon starts ${RESTARTS} times on each home, and then rests there.`);
  const restarts = await restartTimes([small, large], signal);
  const daemons: DaemonProcess[] = [];
  try {
    for (const home of [small, large]) daemons.push(await spawnDaemon({ home }));
    await sleep(SETTLE_MS * size, undefined, { signal });
    const memory = daemons.map(({ pid }) => residentMb(pid));
    return [
      ...compared('Restart', 'ms', [few, many], restarts),
      ...compared('Idle memory', 'MB', [few, many], memory),
      ...(await pruneAll(large, many, signal)),
    ];
  } finally {
    await Promise.all(daemons.map((daemon) => daemon.stop()));
  }
};
