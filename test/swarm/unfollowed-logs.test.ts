/** A standing claim serves all of a leader's logs, also those that the worker does not follow. */
import { expect, test } from 'vitest';
import { agreeable, lab, outcomes, stepOf, task } from '../support/sim.js';

const LEASE_MS = 8_000;
const FULL = { maxUnfinishedDocsPerLeader: 1 };

/** The workers with `FULL` follow one chain that nobody can do, and so no other. */
async function withFullWorkers(names: string[]) {
  const room = await lab({
    a: { leaseMs: LEASE_MS },
    free: {},
    ...Object.fromEntries(names.map((name) => [name, FULL])),
  });
  const blocker = await room.summon([task('t', [], { requirements: { capabilities: ['rare'] } })]);
  await room.world.advance(3_000);
  for (const host of room.world.hosts.slice(2)) host.client.work(agreeable);
  await room.world.advance(1_000);
  return { ...room, blocker };
}

test('workers that do not follow a log each miss one grant, which does not count against the step', async () => {
  const { world, free, summon, get, ended } = await withFullWorkers(['b', 'c', 'd', 'e']);
  const first = await summon([task('t')]);
  await world.advance(8 * LEASE_MS);
  expect(outcomes(await get(first), 't')).toEqual(['lost', 'lost', 'lost', 'lost']);
  const second = await summon([task('t')]);
  await world.advance(LEASE_MS);
  expect(stepOf(await get(second), 't').attempts).toBe(0);

  free.client.work(agreeable);
  for (const id of [first, second]) expect((await ended(id)).status).toBe('completed');
});

test('a worker that missed a grant gets steps again once it follows the log', async () => {
  const { a, world, run, summon, get, ended, blocker } = await withFullWorkers(['b']);
  const id = await summon([task('t')]);
  await world.advance(60_000);
  expect(outcomes(await get(id), 't')).toEqual(['lost']);
  await run(a.client.cancelChain(blocker));
  expect((await ended(id)).status).toBe('completed');
  expect((await ended(await summon([task('t')]))).status).toBe('completed');
});
