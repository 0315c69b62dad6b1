import { expect, test } from 'vitest';
import { flip, keysOf, rebuildDrive } from '../damage/drives.js';
import type { Host } from '../sim/world.js';
import { agreeable, lab, task } from '../support/sim.js';

const summon = ({ client }: Host, key = 'k') => client.summon({ goal: 'g', steps: [task('t')], key });

test("a key gives its node's first chain, through a race, a handover and pruning", async () => {
  const { a, b, run, ended, world } = await lab({ a: {}, b: {} });
  const [first, second, other, foreign] = await run(Promise.all([summon(a), summon(a), summon(a, 'j'), summon(b)]));
  expect(second).toMatchObject({ chain_id: first.chain_id, warnings: [{ code: 'repeated_key' }] });
  expect(new Set([first, other, foreign].map(({ chain_id }) => chain_id)).size).toBe(3);

  await run(a.client.handOver(first.chain_id, b.did));
  expect((await run(summon(a))).chain_id).toBe(first.chain_id);
  expect((await run(summon(b))).chain_id).toBe(foreign.chain_id);
  b.client.work(agreeable);
  await ended(first.chain_id);
  await world.advance(3_000);
  await run(a.client.prune({ id: first.chain_id }));
  await a.restart();
  await expect(run(summon(a))).rejects.toMatchObject({
    code: 'not_found',
    message: expect.stringContaining(first.chain_id),
  });
});

test('a crash at any moment of the call leaves one chain', async () => {
  const { a, run, world } = await lab({ a: {} });
  const MOMENTS = 12;
  for (let ms = 0; ms < MOMENTS; ms++) {
    await run(summon(a, `warm ${ms}`));
    summon(a, `k${ms}`).catch(() => {});
    await world.advance(ms);
    await a.restart();
    await run(summon(a, `k${ms}`));
  }
  expect(await run(a.client.listChains())).toHaveLength(2 * MOMENTS);
});

test.each([true, false])(
  'a restored node gets its keys back from a member (restore detected: %s)',
  async (isDetected) => {
    const { a, b, run, world } = await lab({ a: {}, b: {} });
    await world.advance(3_000);
    const backup = a.backup();
    const { chain_id } = await run(summon(a));
    await world.advance(3_000);
    a.restore(backup, { isDetected });
    if (isDetected) world.partition([a], [b]);
    await a.restart({ peers: [b] });
    if (isDetected) await expect(run(summon(a))).rejects.toMatchObject({ code: 'unavailable' });
    world.heal();
    expect((await run(summon(a))).chain_id).toBe(chain_id);
  },
);

test('a repair finds a key again in the first commit of its chain', async () => {
  const { a, run } = await lab({ a: {} });
  const { chain_id } = await run(summon(a));
  await a.stop();
  const records = keysOf(a, '/summon-keys/');
  expect(records).toHaveLength(1);
  flip(a, records[0]);
  await rebuildDrive(a);
  await a.restart();
  expect((await run(summon(a))).chain_id).toBe(chain_id);
});
