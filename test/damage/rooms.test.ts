/** Removals and resolved forks, through a repair. */
import { expect, test } from 'vitest';
import { privateLab } from '../rooms/support.js';
import { lab, task } from '../support/sim.js';
import { flip, keysOf, rebuildDrive } from './drives.js';

test.each([
  ['are whole', false],
  ['are damaged, and a member returns them', true],
])('a removed key stays out when the statements %s', async (_, isDamaged) => {
  const { ada, bob, eve, world, run, peersOf } = await privateLab(['bob', 'eve']);
  await run(ada.client.removeMember(eve.did));
  await world.advance(3_000);
  const removed = await run(ada.client.listRemovedMembers());
  expect(removed).toMatchObject([{ did: eve.did }]);
  await ada.stop();
  if (isDamaged) for (const key of keysOf(ada, '/statements/')) flip(ada, key);
  else await bob.stop();
  expect(await rebuildDrive(ada)).toHaveLength(isDamaged ? 1 : 0);
  await ada.restart();
  await eve.restart();
  await world.advance(20_000);
  expect(await run(ada.client.listRemovedMembers())).toEqual(removed);
  expect(await peersOf(ada)).not.toContain('eve');
});

test.each([
  ['is whole', false],
  ['is damaged, and a member returns it', true],
])('a resolved fork keeps its superseded branch when that %s', async (_, isDamaged) => {
  const { a, b, world, run, summon, get, when } = await lab({ a: {}, b: {} });
  const id = await summon([task('t'), task('later', ['t'])]);
  const complete = async ({ client, name }) => {
    await run(client.claimStep('t'));
    await run(client.submitStep('t', { memo: `by ${name}` }));
    await world.advance(1_000);
  };
  const backup = a.backup();
  await complete(b);
  a.restore(backup);
  world.partition([a], [b]);
  await a.restart();
  await world.advance(5_000);
  await complete(a);
  world.heal();
  await when(id, ({ steps }) => steps[0].history.some(({ outcome }) => outcome === 'superseded'));
  await world.advance(3_000);
  const shown = async () => [(await get(id)).steps[0], await run(a.client.auditLog(id))];
  const before = await shown();

  await a.stop();
  expect(keysOf(a, '/chunks/')).not.toEqual([]);
  if (isDamaged) for (const key of keysOf(a, '/chunks/')) flip(a, key);
  else await b.stop();
  expect(await rebuildDrive(a)).toHaveLength(isDamaged ? 1 : 0);
  await a.restart();
  await world.advance(10_000);
  expect(await shown()).toEqual(before);
  expect(await run(a.client.verify(id))).toEqual({ ok: true, problems: [] });
  expect((await run(a.client.getStatus())).problems).toEqual([]);
});
