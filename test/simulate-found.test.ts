/** Bugs in the node that seeds of the simulator found. */
import { expect, test } from 'vitest';
import type { Host } from './sim/world.js';
import { lab, task } from './support/sim.js';
import { unlessRefused } from './support/storm.js';

test('a leader whose disk is full neither sends nor applies the commit that it could not store', async () => {
  const { world, run, summon, get } = await lab({ a: {}, b: {}, c: {} });
  const [a, b, c] = world.hosts as [Host, Host, Host];
  const id = await summon([task('held'), task('t')], { deputies: [b.did, c.did] });
  // With a step to release, the node takes a while to close.
  await run(a.client.claimStep('held'));
  await world.advance(500);
  const before = await run(b.client.auditLog(id));

  world.partition([c], [a, b]);
  a.drive.isFull = true;
  b.client.claimStep('t').catch(unlessRefused);
  await world.advance(2_500);
  expect(await run(b.client.auditLog(id))).toEqual(before);
  expect((await get(id, b)).steps[1]?.status).toBe('pending');
});

test('a result that was queued on a branch that loses does not count under a later grant of the same number', async () => {
  const { a, b, c, world, run, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('x'), task('y', ['x']), task('z', ['y'])]);
  const complete = (host, step) =>
    run(host.client.claimStep(step).then(() => host.client.submitStep(step, { memo: `${step} by ${host.name}` })));
  await world.advance(1_000);
  const backup = a.backup();
  const rejoin = world.partition([c], [a, b]);
  await complete(b, 'x');
  await run(b.client.claimStep('y'));
  a.restore(backup);
  expect(await run(b.client.submitStep('y', { memo: 'after x by b' }))).toEqual({ state: 'queued' });
  b.client.work(({ inputs }) => `after ${inputs[0]?.memo}`);
  rejoin();
  world.partition([b], [a, c]);
  await a.restart();
  await world.advance(5_000);
  await complete(c, 'x');

  world.heal();
  const [x, y] = (await ended(id)).steps.map(({ result }) => result?.memo);
  expect([x, y]).toEqual(['x by c', 'after x by c']);
});

test('a fork is resolved even if a member has only the evidence of it, and nobody the branch', async () => {
  const { a, b, c, world, run, summon } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('x'), task('y')]);
  await world.advance(1_000);
  const [ofA, ofC] = [a.backup(), c.backup()];
  const rejoin = world.partition([b], [a, c]);
  await run(a.client.claimStep('x'));
  await world.advance(1_000);
  a.restore(ofA);
  rejoin();
  world.partition([c], [a, b]);
  await a.restart();
  await run(a.client.claimStep('y').then(() => a.client.submitStep('y', { memo: 'y' })));
  await world.advance(5_000);
  a.crash();
  world.heal();
  await world.advance(10_000);
  expect((await run(b.client.verify(id))).problems).toEqual([expect.stringContaining('forked')]);

  c.restore(ofC);
  for (const host of [a, c]) await host.restart();
  await world.advance(15_000);
  for (const host of world.hosts) expect(await run(host.client.verify(id))).toEqual({ ok: true, problems: [] });
});
