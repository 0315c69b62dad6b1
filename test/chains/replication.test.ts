import { expect, test } from 'vitest';
import { World } from '../sim/world.js';
import { agreeable, lab, stepOf, task } from '../support/sim.js';

const sequence = (length: number) => Array.from({ length }, (_, n) => task(`s${n}`, n > 0 ? [`s${n - 1}`] : []));

test('in a line B–A–C, C works on the chain of B, and a connected node of another room sees nothing', async () => {
  const world = new World();
  const a = await world.start('a');
  const b = await world.start('b', { peers: [a] });
  const c = await world.start('c', { peers: [a] });
  world.partition([b], [c]);
  const outsider = await world.start('outsider', { peers: [a], rooms: ['elsewhere'] });
  await world.run(c.client.waitForPeers(2));
  const memo = 'long '.repeat(200_000);
  c.client.work(() => memo);
  const { chain_id } = await world.run(b.client.summon({ goal: 'g', steps: sequence(2) }));
  const chain = await world.run(c.client.waitForChain(chain_id));
  expect(chain.steps).toMatchObject([{ assigned_to: c.did, result: { memo } }, { status: 'completed' }]);
  expect(await world.run(b.client.getChain(chain_id))).toEqual(chain);

  expect(await world.run(outsider.client.listChains())).toEqual([]);
  expect(await world.run(outsider.client.getPeers())).toEqual([]);
  await expect(world.run(outsider.client.getChain(chain_id))).rejects.toMatchObject({ code: 'not_found' });
});

test('a private room takes an invite, which also says where to dial, and is still joined after a restart', async () => {
  const { a, b, world, run, summon } = await lab({ a: {}, b: {} });
  const { room_id, invite } = await run(a.client.createRoom('den'));
  const id = await summon([task('t')], { room: 'den' });
  expect(await run(b.client.joinRoom('den'))).toMatchObject({ kind: 'open' });
  await expect(run(b.client.joinRoom(room_id))).rejects.toMatchObject({ code: 'not_found' });
  await expect(run(b.client.joinRoom(invite.slice(0, -20)))).rejects.toMatchObject({ code: 'invalid_input' });
  await expect(run(b.client.getChain(id))).rejects.toMatchObject({ code: 'not_found' });

  const guest = await world.start('guest', { peers: [], rooms: [] });
  expect(await run(guest.client.joinRoom(invite.replace(/.{40}/g, '$&\n ')))).toMatchObject({
    room_id,
    name: 'den',
    kind: 'private',
  });
  await guest.restart();
  guest.client.work(agreeable);
  expect((await run(a.client.waitForChain(id))).steps[0].assigned_to).toBe(guest.did);

  await run(guest.client.leaveRoom('den'));
  await world.advance(100);
  await guest.restart();
  expect(await run(guest.client.listRooms())).toMatchObject([{ name: 'private', default: true }]);
  expect(await run(a.client.getPeers('den'))).toEqual([]);
});

test('a node that runs what it is sent joins no open room without a trust list', async () => {
  const world = new World();
  const refusal = { code: 'not_authorized', message: expect.stringContaining('--trust') };
  await expect(world.start('a', { requireTrust: true })).rejects.toMatchObject(refusal);
  const b = await world.start('b', { requireTrust: true, rooms: [] });
  await expect(world.run(b.client.summon({ goal: 'g', room: 'lab' }))).rejects.toMatchObject(refusal);
  await b.restart({ trust: 'anyone', rooms: ['lab'] });
  await b.restart({ trust: undefined, rooms: [] });
  expect(await world.run(b.client.listRooms())).toMatchObject([{ kind: 'private' }]);
});

test('Convergent: a node that joins after the leader has gone gets every chain whole from another member', async () => {
  const { a, b, world, run, summon, ended } = await lab({ a: {}, b: {} });
  b.client.work(({ step_id }) => step_id.repeat(2_000), { concurrency: 8 });
  const ids = [await summon(sequence(600))];
  for (let n = 0; n < 100; n++) ids.push(await summon(sequence(2)));
  for (const id of ids) await run(b.client.waitForChain(id));
  a.crash();
  await b.stop();
  await b.restart();

  const late = await world.start('late', { peers: [b] });
  expect(await ended(ids[0], late)).toEqual(await run(b.client.getChain(ids[0])));
  for (const id of ids) await run(late.client.waitForChain(id));
  expect(await run(late.client.listChains())).toEqual(await run(b.client.listChains()));
});

test.each([1, 2, 3, 4, 5])(
  'Convergent: with frames lost, repeated and reordered, each step counts once everywhere (seed %i)',
  async (seed) => {
    const faults = { loss: 0.15, duplication: 0.15, reordering: 0.3, delayMs: [1, 80] };
    const { b, c, world, summon, ended } = await lab({ a: {}, b: {}, c: {} }, { seed, faults });
    for (const { client } of [b, c]) client.work(agreeable, { concurrency: 2 });
    const id = await summon([...sequence(15), ...Array.from({ length: 15 }, (_, n) => task(`wide${n}`))]);
    const chain = await ended(id);
    expect(chain.status).toBe('completed');
    for (const host of world.hosts) expect(await ended(id, host)).toEqual(chain);
  },
);

test('a long chain comes back the same from a snapshot and the commits since', async () => {
  const { a, run, summon, when, get, ended } = await lab({ a: {} });
  a.client.work(({ step_id, attempt }) => ({
    status: step_id === 'flaky' && attempt < 1_500 ? 'failed' : 'completed',
  }));
  const id = await summon([
    task('flaky', [], { max_retries: 2_000, retry_delay_ms: 0 }),
    task('post', ['flaky'], { action: 'publish' }),
  ]);
  await when(id, (chain) => stepOf(chain, 'post').waiting?.reason === 'approval');
  const before = await get(id);
  await a.restart();
  expect(await get(id)).toEqual(before);
  a.client.work(agreeable);
  await run(a.client.approve((await run(a.client.listApprovals()))[0].id));
  expect((await ended(id)).status).toBe('completed');
});

test('two members meet though all their greetings were lost', async () => {
  const world = new World();
  world.faults.loss = 1;
  const a = await world.start('a');
  await world.start('b', { peers: [a] });
  await world.advance(20_000);
  expect(await world.run(a.client.getPeers())).toEqual([]);
  world.faults.loss = 0;
  await world.advance(10_000);
  expect(await world.run(a.client.getPeers())).toHaveLength(1);
});
