/** Restores in a room where some members have pruned, or where keys are removed. */
import { expect, test } from 'vitest';
import { privateLab } from '../rooms/support.js';
import type { Host } from '../sim/world.js';
import { missionLab } from '../support/missions.js';
import { agreeable, lab, task } from '../support/sim.js';

const SETTLE_MS = 30_000;

const note = (host: Host, title: string) => host.client.addCard({ title, content: 'A note.' });
const titles = async ({ client }: Host) =>
  (await client.searchCards({ query: 'note' })).map(({ title }) => title).sort();

/** Writes enough commits to be worth a snapshot. */
async function busy(host: Host, title: string) {
  const { id } = await note(host, title);
  for (let votes = 0; votes < 50; votes++) await host.client.voteOnCard(id, votes % 2 ? 'up' : 'down');
}

test('a member that pruned the branch which was then superseded still follows the log', async () => {
  const { a, b, c, world, run } = await lab({ a: {}, b: {}, c: {} });
  await run(note(a, 'first'));
  const backup = a.backup();
  await run(busy(a, 'second'));
  await world.advance(3_000);
  expect((await run(c.client.prune({ olderThanMs: 0 }))).compacted).toHaveLength(1);
  await c.stop();
  a.restore(backup, { isDetected: true });
  world.partition([a], [b]);
  await a.restart({ peers: [b] });
  await run(note(a, 'third'));
  world.heal();
  await world.advance(SETTLE_MS);

  await c.restart();
  await world.advance(SETTLE_MS);
  await run(note(a, 'fourth'));
  await world.advance(3_000);
  for (const host of [a, b, c]) expect(await run(titles(host))).toEqual(['first', 'fourth', 'second', 'third']);
  await c.restart();
  await run(c.client.checkStore());
});

test('what a restored agent abandoned stays so when it skips to a snapshot of its log', async () => {
  const { ada: a, b, c, world, run, summon } = await privateLab(['b', 'c']);
  const id = await summon(c, 'open');
  await run(note(a, 'first'));
  await world.advance(3_000);
  const backup = a.backup();
  await run(busy(a, 'second'));
  await world.advance(3_000);
  await c.stop();
  await run(b.client.prune({ olderThanMs: 0 }));
  a.restore(backup, { isDetected: true });
  world.partition([a], [b]);
  await a.restart({ peers: [b] });
  expect(await run(a.client.abandon(id))).toMatchObject({ forRoom: true });
  world.heal();
  await world.advance(SETTLE_MS);
  for (const host of [a, b]) expect((await run(host.client.getChain(id))).status).toBe('cancelled');
});

test('a restored admin makes no cut before it has caught up', async () => {
  const { ada, ben, eve, world, run } = await privateLab(['ben', 'eve']);
  await world.advance(3_000);
  const backup = ada.backup();
  await run(note(eve, 'before'));
  await world.advance(3_000);
  ada.restore(backup, { isDetected: true });
  world.partition([ada], [ben, eve]);
  await ada.restart();
  await expect(run(ada.client.removeMember(eve.did))).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/recover --alone/),
  });
  world.heal();
  await world.advance(SETTLE_MS);
  await run(ada.client.removeMember(eve.did));
  await world.advance(SETTLE_MS);
  for (const host of [ada, ben]) expect(await run(titles(host))).toEqual(['before']);
});

test('an ending that a removed key signed on another branch, short of its cut, is taken back', async () => {
  const { ada, ben, eve, world, run, summon } = await privateLab(['ben', 'eve']);
  const id = await summon(eve, 'open');
  await world.advance(3_000);
  const backup = eve.backup();
  await run(eve.client.claimStep('t'));
  await run(eve.client.releaseStep('t'));
  await world.advance(3_000);
  world.partition([ada], [ben, eve]);
  const rejoin = world.partition([ben], [eve]);
  await run(ada.client.removeMember(eve.did));
  eve.restore(backup);
  await eve.restart({ peers: [ben] });
  await run(eve.client.cancelChain(id));
  await world.advance(3_000);
  await run(eve.client.prune({ id }));
  rejoin();
  await world.advance(SETTLE_MS);
  const statusAt = async ({ client }: Host) => (await run(client.getChain(id))).status;
  expect(await statusAt(ben)).toBe('cancelled');

  world.heal();
  await world.advance(2 * SETTLE_MS);
  expect(await statusAt(ben)).toBe(await statusAt(ada));
});

test('a chain whose end the admin had missed stays ended when its leader is removed', async () => {
  const { ada, ben, eve, world, run, summon } = await privateLab(['ben', 'eve']);
  const id = await summon(eve, 'open');
  await world.advance(3_000);
  world.partition([ada, ben], [eve]);
  await ben.stop();
  await run(eve.client.cancelChain(id));
  await world.advance(3_000);
  await run(eve.client.prune({ id }));
  world.heal();
  await world.advance(2 * SETTLE_MS);
  const statusAt = async ({ client }: Host) => (await run(client.getChain(id))).status;
  expect(await statusAt(ada)).toBe('cancelled');

  await run(ada.client.removeMember(eve.did));
  await ben.restart();
  await world.advance(SETTLE_MS);
  expect([await statusAt(ada), await statusAt(ben)]).toEqual(['cancelled', 'cancelled']);
});

test('a result that was carried over still verifies once the commit where the branches parted is pruned', async () => {
  const { a, b, world, run, create, once, get } = await missionLab({ a: {}, b: {} });
  const id = await create({ policy: 'autonomous', cadence: { intervalMs: 10_000 }, steps: [task('x'), task('y')] });
  async function finish(host: Host, step: string, cycle: number) {
    await once(id, ({ cycles }) => cycles.length === cycle, host);
    await run(host.client.claimStep(step));
    await run(host.client.submitStep(step, { memo: `${step} by ${host.name}` }));
    await world.advance(1_000);
  }
  for (const step of ['x', 'y']) await finish(b, step, 1);
  const backup = a.backup();
  await finish(b, 'x', 2);
  a.restore(backup);
  world.partition([a], [b]);
  await a.restart({ peers: [b] });
  await finish(a, 'y', 2);
  world.heal();
  await once(id, ({ cycles }) => cycles[1]?.status === 'completed');
  expect((await get(`${id}.2`)).steps.map(({ result }) => result?.memo)).toEqual(['x by b', 'y by a']);
  await world.advance(3_000);
  expect((await run(a.client.prune({ id }))).compacted).toHaveLength(1);
  expect(await run(a.client.verify(id))).toMatchObject({ problems: [], from: { cycle: 2 } });
});

test('a member that pruned cycles of a superseded branch fetches the mission again', async () => {
  const { a, b, c, world, run, create, once, mission } = await missionLab({ a: {}, b: {}, c: {} });
  const id = await create({ policy: 'autonomous', cadence: { intervalMs: 5_000 } });
  const reach = (cycle: number, host: Host) =>
    once(id, ({ cycles }) => cycles[cycle - 1]?.status === 'completed', host);
  a.client.work(agreeable);
  await reach(1, c);
  const backup = a.backup();
  await reach(4, c);
  await run(a.client.pauseMission(id));
  await world.advance(3_000);
  expect((await run(c.client.prune({ id }))).compacted).toHaveLength(1);
  await c.stop();
  a.restore(backup);
  world.partition([a], [b]);
  await a.restart({ peers: [b] });
  a.client.work(agreeable);
  await reach(2, a);
  // With a member on it, and more cycles, the new branch is the one that goes on.
  const d = await world.start('d', { peers: [a] });
  world.partition([d], [b]);
  await world.advance(5_000);
  await reach(6, d);
  await run(a.client.pauseMission(id));
  world.heal();
  await world.advance(2 * SETTLE_MS);

  await c.restart();
  await world.advance(SETTLE_MS);
  expect(await mission(id, c)).toEqual(await mission(id, a));
  const attemptsAt = async ({ client }: Host) => (await run(client.getReputation(a.did))).evidence.length;
  expect(await attemptsAt(c)).toBe(await attemptsAt(b));
  expect(await run(c.client.verify(id))).toEqual({ ok: true, problems: [] });
  await run(c.client.checkStore());
});

test('a member keeps the cycles that it saw when a restored leader has pruned another branch', async () => {
  const { a, b, world, run, create, once, mission } = await missionLab({ a: {}, b: {} });
  const id = await create({ policy: 'autonomous', cadence: { intervalMs: 5_000 } });
  const reach = (cycle: number, host: Host) =>
    once(id, ({ cycles }) => cycles[cycle - 1]?.status === 'completed', host);
  const backup = a.backup();
  a.client.work(agreeable);
  await reach(2, b);
  await run(a.client.pauseMission(id));
  await world.advance(3_000);
  const seen = await mission(id, b);
  const warnings: string[] = [];
  b.client.on('notice', ({ message }) => warnings.push(message));

  a.restore(backup);
  world.partition([a], [b]);
  await a.restart({ peers: [b] });
  a.client.work(agreeable);
  await reach(6, a);
  expect((await run(a.client.prune({ id }))).compacted).toHaveLength(1);
  world.heal();
  await world.advance(SETTLE_MS);
  expect(await mission(id, b)).toEqual(seen);
  expect(warnings).toEqual([expect.stringMatching(/has forked.*keeps its own/)]);

  a.restore(backup, { isDetected: true });
  await a.restart({ peers: [b] });
  await world.advance(SETTLE_MS);
  expect(await mission(id, a)).toEqual(seen);
});
