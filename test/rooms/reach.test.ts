import { expect, test } from 'vitest';
import { BOUNDS } from '../../src/protocol/limits.js';
import { World } from '../sim/world.js';
import { agreeable, lab } from '../support/sim.js';
import { privateLab } from './support.js';

test('a room survives the loss of the node that everyone first dialled, and then a restart of the rest', async () => {
  const { ada, ben, cyd, world, run, summon, peersOf } = await privateLab(['ben', 'cyd']);
  await world.advance(1_000);
  ada.crash();
  for (const host of [ben, cyd]) host.crash();
  for (const host of [ben, cyd]) await host.restart({ rooms: [] });
  await run(cyd.client.waitForPeers(1, { room: 'lab' }));
  expect(await peersOf(cyd)).toEqual(['ben']);

  await ben.restart({ rooms: ['lab'] });
  cyd.client.work(agreeable);
  expect((await run(ben.client.waitForChain(await summon(ben, 'without ada')))).status).toBe('completed');
});

test('a large room is no full mesh, and still holds together without its hub and across a partition', async () => {
  const names = Array.from({ length: 3 * BOUNDS.dialledMembers }, (_, at) => `m${at}`);
  const { ada, world, run, peersOf } = await privateLab(names);
  const members = world.hosts.slice(1);
  await world.advance(1_000);
  const diagnoses = await Promise.all(members.map(({ client }) => run(client.diagnose())));
  const links = diagnoses.reduce((sum, { connections }) => sum + connections.length, 0) / 2;
  expect(links).toBeLessThanOrEqual(members.length * (BOUNDS.dialledMembers + 1));

  ada.crash();
  world.partition(members.slice(0, 12), members.slice(12));
  await world.advance(25_000);
  expect(await peersOf(members[0])).toHaveLength(11);
  world.heal();
  await world.advance(10_000);
  expect(await peersOf(members[0])).toHaveLength(members.length - 1);
});

test('a node dials no member that it does not trust, and nobody for a room that it has left', async () => {
  const { ada, ben, world, run, join } = await privateLab(['ben']);
  await ben.stop();
  const wary = await join('wary', undefined, { trust: [ada.did] });
  await ben.restart({ trust: [ada.did] });
  await run(wary.client.waitForPeers(2));
  await world.advance(5_000);
  const connected = async () => (await run(wary.client.diagnose())).connections.map(({ did }) => did);
  expect(await connected()).toEqual([ada.did]);

  await run(wary.client.leaveRoom('lab'));
  await run(ada.client.leaveRoom('lab'));
  await ada.restart({ rooms: [] });
  await world.advance(5_000);
  expect(await connected()).toEqual([]);
});

const troubles = async (world: World, host) =>
  (await world.run(host.client.diagnose())).findings
    .filter(({ level }) => level !== 'ok')
    .map(({ level, code }) => `${level} ${code}`);

test('Explained: a diagnosis says why a room is empty', async () => {
  const world = new World();
  const alone = await world.start('alone', { peers: [] });
  const misspelt = await world.start('misspelt', { rooms: ['Lab'], peers: [alone] });
  const lost = await world.start('lost', { peers: ['/memory/nobody'] });
  const lonely = await world.start('lonely', { peers: [] });
  await world.advance(2_000);
  expect(await troubles(world, lonely)).toEqual(['warning nobody_to_dial']);
  expect(await troubles(world, misspelt)).toEqual(['problem other_rooms']);
  expect(await troubles(world, lost)).toEqual(['problem unreachable', 'problem refused']);
});

test('Explained: a diagnosis names a member that is out of reach, a lack of trust, and a removal', async () => {
  const { ada, ben, cyd, eve, world, run } = await privateLab(['ben', 'cyd', 'eve']);
  expect(await run(ben.client.diagnose())).toMatchObject({ ok: true, findings: [{ level: 'ok' }, { level: 'ok' }] });
  await run(ada.client.removeMember(eve.did));
  cyd.freeze();
  await ada.restart({ trust: [cyd.did] });
  await world.advance(30_000);

  const { ok, findings } = await run(ben.client.diagnose());
  expect(ok).toBe(true);
  expect(findings.slice(2).map(({ message }) => message)).toEqual([
    'ada does not trust this node, so they share no work in "lab".',
    expect.stringMatching(/^Cannot reach cyd \(…\w{8}\) at \/memory\/cyd: nothing answers\.$/),
  ]);
  expect(await troubles(world, eve)).toContain('problem shut_out');
  expect((await run(eve.client.getInvite('lab'))).warnings).toMatchObject([{ code: 'shut_out' }]);
});

test('two members that cannot connect work through a third, and that is no trouble', async () => {
  const { a, b, c, world, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  world.partition([b], [c]);
  await world.advance(20_000);
  c.client.work(agreeable);
  const id = await summon([{ step_id: 't', description: 'Across.' }], {}, b);
  expect((await ended(id, c)).steps[0].assigned_to).toBe(c.did);
  expect((await world.run(b.client.diagnose())).connections.map(({ did }) => did)).toEqual([a.did]);
  expect(await troubles(world, b)).toEqual([]);
});
