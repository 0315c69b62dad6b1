/** In a large room an idle agent sends few heartbeats, and leases work as they do in a small one. */
import { expect, test } from 'vitest';
import { type Host, World } from '../sim/world.js';
import { outcomes, task } from '../support/sim.js';

/** Enough members for an idle heartbeat interval of 5 s, which makes an agent late after 10.5 s and gone after 16 s. */
const MEMBERS = 25;

async function restingRoom(leaseMs?: number) {
  const world = new World();
  const lead = await world.start('lead', { leaseMs });
  while (world.hosts.length < MEMBERS) await world.start(`m${world.hosts.length}`, { peers: [lead] });
  await world.advance(15_000);
  const { run } = world;
  const seen = async ({ did }: Host) =>
    (await run(lead.client.getSwarmStatus('lab'))).agents.find((one) => one.did === did);
  return { world, run, lead, worker: world.hosts[1] as Host, seen };
}

/** The gap until the leader next hears from it, starting from a beat. */
async function nextGap({ world, worker, seen }: Awaited<ReturnType<typeof restingRoom>>): Promise<number> {
  const times = new Set<number>();
  for (; times.size < 3; await world.advance(200)) times.add(Math.round(((await seen(worker))?.lastSeenAt ?? 0) / 100));
  const [, from = 0, to = 0] = times;
  return (to - from) * 100;
}

test('a resting agent stays healthy between its beats, and is gone after three', async () => {
  const room = await restingRoom();
  const { world, run, lead, worker, seen } = room;
  expect(await nextGap(room)).toBeGreaterThan(4_000);
  expect((await run(lead.client.getSwarmStatus('lab'))).totals.health).toEqual({ healthy: MEMBERS, late: 0, gone: 0 });
  worker.freeze();
  await world.advance(9_000);
  expect((await seen(worker))?.health).toBe('healthy');
  await world.advance(8_000);
  expect((await seen(worker))?.health).toBe('gone');
});

test('a resting agent keeps a lease that is shorter than its rest', async () => {
  const { world, run, lead, worker } = await restingRoom(1_000);
  worker.client.work(() => worker.delay(12_000).then(() => 'done'));
  await world.advance(1_000);
  const { chain_id } = await run(lead.client.summon({ goal: 'A test', steps: [task('long')] }));
  expect(outcomes(await run(lead.client.waitForChain(chain_id)), 'long')).toEqual(['accepted']);
});

test('a resting agent that lets a lease run out is gone as soon as in a small room', async () => {
  const room = await restingRoom(2_000);
  const { world, run, lead, worker, seen } = room;
  worker.client.work(() => 'done');
  await run(lead.client.summon({ goal: 'A test', steps: [task('gated', [], { action: 'publish' })] }));
  await nextGap(room);
  worker.freeze();
  const [request] = await run(lead.client.listApprovals());
  await run(lead.client.approve(request?.id as string));
  await world.advance(10_500);
  expect((await seen(worker))?.health).toBe('gone');
});
