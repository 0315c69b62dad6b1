/** What chains that wait cost the work beside them, in time and in memory, before and after a restart. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect, type SocietyClient } from 'society-node';
import { spawnDaemon } from '../../../src/cli/mesh/daemon-process.js';
import { startChild } from '../child.js';
import { median, msTaken, times } from '../numbers.js';
import { inScope, type Scope } from '../scope.js';
import { planFor, runChain } from '../society/work.js';
import type { Figure, ScaleBenchmark } from './benchmark.js';
import { residentMb } from './resident.js';
import { WAITING_PLANS } from './waiting-work.js';
import type { WaitingWorker } from './waiting-worker.js';

const CHAINS = 20_000;
const CHAINS_AT_ONCE = 70;
const STEPS = 200;
const ROUNDS = 5;
const WARM_UP_ROUNDS = 3;
/** Until the last chains have left memory. */
const SETTLE_MS = 5_000;
const WORKER = new URL('./waiting-worker.ts', import.meta.url);
const PLANS = Object.values(WAITING_PLANS);

interface Daemon {
  readonly pid: number;
  readonly client: SocietyClient;
}

type Room = Record<'leader' | 'member', Daemon>;

async function startDaemon(scope: Scope, home: string): Promise<Daemon> {
  const daemon = await spawnDaemon({ home });
  scope.defer(() => daemon.stop());
  const client = await connect({ home });
  scope.defer(() => client.close());
  return { pid: daemon.pid, client };
}

async function startRoom(scope: Scope, folder: string): Promise<Room> {
  const leader = await startDaemon(scope, join(folder, 'leader'));
  const { invite } = await leader.client.getInvite();
  const member = await startDaemon(scope, join(folder, 'member'));
  await member.client.joinRoom(invite);
  const worker = await startChild<WaitingWorker>(scope, WORKER, { home: join(folder, 'worker'), invite });
  scope.defer(() => (scope.signal.aborted ? undefined : worker.call('close')));
  await leader.client.waitForPeers(2);
  return { leader, member };
}

const run = ({ leader }: Room, size: number): Promise<number> =>
  msTaken(() => runChain(leader.client, planFor({ shape: 'sequence', size, chains: 1 })));

async function addWaiting(room: Room, chains: number, signal: AbortSignal): Promise<void> {
  for (let added = 0; added < chains; added += CHAINS_AT_ONCE) {
    signal.throwIfAborted();
    const plans = times(Math.min(CHAINS_AT_ONCE, chains - added), (at) => PLANS[(added + at) % PLANS.length]);
    await Promise.all(plans.flatMap((plan) => (plan ? room.leader.client.summon(plan) : [])));
    // Chains take turns, so this one ends after those before it have come to their waits.
    await run(room, 2);
  }
}

async function compare(alone: Room, beside: Room, chains: number): Promise<Figure[]> {
  const rounds: [number, number][] = [];
  for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
    const both: [number, number] = [await run(alone, STEPS), await run(beside, STEPS)];
    if (round >= 0) rounds.push(both);
  }
  const [aloneMs, besideMs] = [median(rounds.map(([ms]) => ms)), median(rounds.map(([, ms]) => ms))];
  const figures: Figure[] = [
    { name: 'a step alone', value: aloneMs / STEPS, unit: 'ms' },
    { name: 'a step beside them', value: besideMs / STEPS, unit: 'ms' },
    { name: 'beside ÷ alone', value: besideMs / aloneMs, unit: '×', target: { atMost: 1.3 } },
    { name: 'a leader with none', value: residentMb(alone.leader.pid), unit: 'MB' },
  ];
  for (const [name, { pid, client }] of Object.entries(beside)) {
    figures.push({ name: `the ${name}`, value: residentMb(pid), unit: 'MB', target: { atMost: 250 } });
    const ms = await msTaken(async () => {
      const { active_chains } = await client.getStatus();
      if (active_chains !== chains) throw new Error(`The ${name} has ${active_chains} chains, and not ${chains}.`);
    });
    figures.push({ name: `the ${name}'s status`, value: ms, unit: 'ms' });
  }
  return [...figures, { name: 'the inbox', value: await msTaken(() => beside.leader.client.getInbox()), unit: 'ms' }];
}

export const waiting: ScaleBenchmark = async ({ folder, signal, size, log }) => {
  const chains = Math.ceil(CHAINS * size);
  log(
    'Two rooms each have a leader and a member, which are daemons, and a worker. Memory is resident, after the steps.',
  );
  log(`In one, ${chains.toLocaleString('en-US')} chains wait after their first step, in equal shares for:`);
  log(`${Object.keys(WAITING_PLANS).join(', ')}.`);
  log(`The rooms take turns at ${STEPS} steps in sequence, and times are the medians of ${ROUNDS} rounds.`);
  const figures: Figure[] = [];
  for (const phase of ['At first', 'Restarted']) {
    await inScope(signal, async (scope) => {
      const alone = await startRoom(scope, join(folder, 'alone'));
      const beside = await startRoom(scope, join(folder, 'beside'));
      if (figures.length === 0) await addWaiting(beside, chains, signal);
      await sleep(SETTLE_MS, undefined, { signal });
      for (const one of await compare(alone, beside, chains)) figures.push({ ...one, name: `${phase}: ${one.name}` });
    });
  }
  return figures;
};
