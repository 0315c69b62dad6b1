/** Faults in changing leader that were found once, each on the real node in the simulator. */
import { expect, test, vi } from 'vitest';
import type { Host } from '../sim/world.js';
import { agreeable, lab, task } from '../support/sim.js';
import { unlessRefused } from '../support/storm.js';

/** A chain of one step, led by `a`, whose voters are all the hosts. */
async function council(names = ['a', 'b', 'c'], seed = 1) {
  const room = await lab(Object.fromEntries(names.map((name) => [name, {}])), { seed });
  const { world } = room;
  const [a, b, c] = world.hosts as [Host, Host, Host];
  const deputies = world.hosts.slice(1).map(({ did }) => did);
  const id = await room.summon([task('t', [], { max_retries: 0 })], { deputies });
  await world.advance(2_000);
  const leadership = async (host: Host) => (await world.run(host.client.getStatus())).leaders[0];
  return { ...room, a, b, c, id, leadership };
}

test('a successor does not count itself towards a majority before its disk has the handover', async () => {
  const { a, b, c, id, world, run, ended } = await council();
  world.partition([c], [a, b]);
  world.faults.writeMs = [1_600, 1_600];
  let isShown = false;
  b.client.on('leader', () => {
    isShown = true;
  });
  a.client.handOver(id, b.did).catch(unlessRefused);
  await world.until(() => isShown);
  for (const host of [a, b]) host.crash();

  world.faults.writeMs = [1, 2];
  world.heal();
  (await b.restart()).client.work(agreeable);
  await ended(id, c);
  expect(await run(c.client.auditLog(id))).toContainEqual(expect.objectContaining({ type: 'handover' }));
});

test('a consent that other handovers have overtaken is not written to the log', async () => {
  const { world, run, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  const [a, b, c] = world.hosts as [Host, Host, Host];
  const id = await summon([task('t')]);
  await world.advance(1_000);
  c.freeze();
  const late = a.client.handOver(id, c.did).catch(unlessRefused);
  await world.advance(10);
  await run(a.client.handOver(id, b.did));
  await run(b.client.handOver(id, a.did));
  c.thaw();
  await run(late);
  b.client.work(agreeable);
  expect((await ended(id, b)).status).toBe('completed');
});

test('a voter that does not trust the creator, and so would never lead, refuses a handover', async () => {
  const { a, b, c, id, run } = await council();
  await run(a.client.handOver(id, b.did));
  await c.restart({ trust: [b.did] });
  for (const { client } of [c, b]) await run(client.waitForPeers(2));
  await expect(run(b.client.handOver(id, c.did))).rejects.toMatchObject({ code: 'not_authorized' });
});

test.each([1, 2, 3, 4, 5])(
  'voters with slow disks do not unseat whom they have just elected (seed %i)',
  async (seed) => {
    const { a, b, world, leadership } = await council(['a', 'b', 'c', 'd', 'e'], seed);
    world.faults.writeMs = [600, 900];
    a.crash();
    await world.advance(30_000);
    const elected = await leadership(b);
    expect(elected?.leader).not.toBe(a.did);
    await world.advance(30_000);
    expect(await leadership(b)).toEqual(elected);
  },
);

test('a leader stays leader while its deputies fetch a large artifact', async () => {
  const { a, id, world, ended } = await council();
  world.faults.delayMs = [900, 900];
  a.client.work(() => ({ artifacts: [{ artifact_type: 'data', content: 'x'.repeat(20_000_000) }] }));
  expect((await ended(id)).leader).toBe(a.did);
});

test('a leader and its successor who both lack a majority do not answer each heartbeat with another', async () => {
  const { a, b, id, world } = await council(['a', 'b', 'c', 'd', 'e']);
  for (const host of world.hosts.slice(2)) host.crash();
  a.client.handOver(id, b.did).catch(unlessRefused);
  await world.advance(5_000);
  const frames = vi.spyOn(world.switchboard, 'carry');
  await world.advance(5_000);
  expect(frames.mock.calls.length).toBeGreaterThan(0);
  expect(frames.mock.calls.length).toBeLessThan(200);
});

test.each([3_500, 4_000, 4_500, 5_000])(
  'a failed chain can be retried after an election that was cut short at %i ms',
  async (cutAtMs) => {
    const { a, b, c, id, world, run, ended } = await council();
    const stopListening = a.client.on('chain', ({ status }) => status === 'failed' && world.partition([a], [b, c]));
    a.client.work(({ attempt }) => ({ status: attempt === 1 ? 'failed' : 'completed' }));
    await ended(id);
    stopListening();
    world.faults.writeMs = [700, 700];
    await world.advance(cutAtMs);
    world.partition([b], [c]);
    await world.advance(1_000);
    world.faults.writeMs = [1, 2];
    world.heal();
    world.partition([b], [c]);
    await world.advance(30_000);
    world.heal();
    await world.advance(10_000);
    await run(a.client.retryStep('t'));
    expect((await ended(id)).status).toBe('completed');
  },
);
