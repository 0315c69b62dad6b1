/** A snapshot or an ending is its signer's word, so neither may carry what a removed key wrote back into the room. */
import { expect, test } from 'vitest';
import { privateLab } from '../rooms/support.js';
import type { Host } from '../sim/world.js';
import { agreeable, task } from '../support/sim.js';

const SETTLE_MS = 20_000;

test('what a removed key got a member to skip to, or to show as ended, is taken back', async () => {
  const { ada, ben, eve, world, run, summon } = await privateLab(['ben', 'eve']);
  const write = (title: string) => run(eve.client.addCard({ title, content: 'A note.' }));
  const cardsOf = async ({ client }: Host) =>
    (await run(client.searchCards({ query: 'note' }))).map(({ title }) => title).sort();
  await write('before');
  const id = await summon(eve, 'open');
  await world.advance(3_000);
  world.partition([ada], [ben, eve]);
  const rejoin = world.partition([ben], [eve]);
  await run(ada.client.removeMember(eve.did));

  const card = await write('since');
  for (let votes = 0; votes < 50; votes++) await run(eve.client.voteOnCard(card.id, votes % 2 ? 'up' : 'down'));
  await run(eve.client.cancelChain(id));
  expect(await run(eve.client.prune({ olderThanMs: 0 }))).toMatchObject({ removed: [{ id }], compacted: [{}] });
  rejoin();
  await world.advance(SETTLE_MS);
  expect([await cardsOf(ben), (await run(ben.client.getChain(id))).status]).toEqual([['before', 'since'], 'cancelled']);

  world.heal();
  await world.advance(2 * SETTLE_MS);
  for (const restarts of [false, true]) {
    if (restarts) await ben.restart();
    expect([await cardsOf(ben), (await run(ben.client.getChain(id))).status]).toEqual([['before'], 'open']);
  }
});

test("a mission whose snapshot a removed key signed still reaches a new member, on its next leader's word", async () => {
  const { ada, eve, world, run, join } = await privateLab(['eve']);
  ada.client.work(agreeable);
  const spec = { goal: 'Long', policy: 'autonomous', cadence: { intervalMs: 5_000 }, steps: [task('t')] } as const;
  const { id } = await run(eve.client.createMission(spec));
  await world.advance(SETTLE_MS);
  expect((await run(ada.client.prune({ olderThanMs: 0 }))).compacted).toMatchObject([{ id }]);
  await run(eve.client.handOver(id, ada.did));
  await world.advance(1_000);
  await run(ada.client.removeMember(eve.did));

  const cyd = await join('cyd', (await run(ada.client.getInvite('lab'))).invite);
  await world.advance(SETTLE_MS);
  expect(await run(cyd.client.verify(id))).toMatchObject({ ok: true, from: { signed_by: ada.did } });
});
