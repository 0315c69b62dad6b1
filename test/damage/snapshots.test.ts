/** Checking and repairing logs that start from a snapshot. */
import { expect, test } from 'vitest';
import type { Host } from '../sim/world.js';
import { missionLab } from '../support/missions.js';
import { flip, keysOf, rebuildDrive } from './drives.js';

/** `a` leads a mission and has pruned its old cycles. `b` works and has them all. `c` missed some, and skipped them. */
async function scene() {
  const room = await missionLab({ a: {}, b: {}, c: {} });
  const { a, b, c, world, run, create, once, mission } = room;
  let count = 0;
  const work = () =>
    b.client.work(() => ({ memo: `memo ${++count}`.padEnd(5_000, '.'), cards: [`Tide ${count}.`], cost: 0.5 }));
  work();
  const id = await create({ policy: 'autonomous', cadence: { intervalMs: 5_000 } });
  const reach = (cycle: number, host: Host) =>
    once(id, ({ cycles }) => cycles[cycle - 1]?.status === 'completed', host);
  await reach(2, c);
  await c.stop();
  await reach(6, a);
  await run(a.client.pauseMission(id));
  await world.advance(3_000);
  await run(a.client.prune({ olderThanMs: 0 }));
  await b.stop();
  await c.restart();
  await reach(6, c);
  await b.restart();
  work();
  await world.advance(5_000);
  const shown = async (host: Host) => ({
    mission: await mission(id, host),
    checkpoints: await run(host.client.listCheckpoints(id)),
    cards: (await run(host.client.searchCards({ limit: 100 }))).map(({ id }) => id).sort(),
    cycles: (await run(host.client.listChains())).map(({ cycle }) => cycle).sort(),
  });
  return { ...room, id, reach, shown };
}

test.each(['a', 'c'])('the store of %s is whole, and a rebuild keeps all that it shows', async (name) => {
  const { world, run, shown, id, a, reach, ...hosts } = await scene();
  const host = { a, ...hosts }[name];
  expect(keysOf(host, '/bases/')).toHaveLength(1);
  await run(host.client.checkStore());
  const before = await shown(host);
  expect(before.cards).toHaveLength(6);
  await host.stop();
  expect(await rebuildDrive(host)).toEqual([]);
  await host.restart();
  await world.advance(5_000);
  expect(await shown(host)).toEqual(before);
  await run(host.client.checkStore());
  await run(a.client.resumeMission(id));
  await reach(7, host);
  expect((await run(host.client.verify(id))).problems).toEqual([]);
});

test.each(['/bases/', '/log-snapshots/chunks/'])('a leader whose %s is damaged gets the mission back', async (part) => {
  const { a, b, world, run, shown, id, reach } = await scene();
  const { cycles, ...before } = await shown(a);
  await a.stop();
  flip(a, keysOf(a, part)[0]);
  expect(await rebuildDrive(a)).toEqual([{ what: expect.stringContaining(`all of ${id}`), isRepairable: true }]);
  await a.restart();
  await world.advance(10_000);
  expect(await shown(a)).toMatchObject(before);
  await run(a.client.resumeMission(id));
  await reach(7, b);
  expect((await run(b.client.getStatus())).problems).toEqual([]);
});
