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
