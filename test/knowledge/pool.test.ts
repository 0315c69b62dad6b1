/** Cards added by hand, and what agents say of them. */
import { expect, test } from 'vitest';
import { lab } from '../support/sim.js';
import { contentsOf, sameEverywhere } from './support.js';

test('a card reaches every member with its author, and is announced', async () => {
  const { a, b, world, run } = await lab({ a: {}, b: {} });
  const events: unknown[] = [];
  b.client.on('card', (event) => events.push(event));
  const card = await run(
    a.client.addCard({ content: 'Aspirin thins blood.\nAt any dose.', tags: ['Drugs', 'drugs '] }),
  );
  expect(card).toEqual({
    id: expect.stringMatching(/^card_/),
    room_id: 'lab',
    type: 'finding',
    title: 'Aspirin thins blood.',
    content: 'Aspirin thins blood.\nAt any dose.',
    author: a.did,
    confidence: 0.5,
    tags: ['drugs'],
    created_at: expect.any(Number),
    links: [],
    votes: { up: 0, down: 0 },
    contested: false,
    retracted: false,
  });
  expect(await run(b.client.getCard(card.id))).toEqual(card);
  await world.until(() => events.length > 0);
  expect(events).toEqual([{ type: 'card', room_id: 'lab', card_id: card.id, change: 'added', by: a.did }]);
});

test('what is written offline survives a crash and merges on return, for a late member too', async () => {
  const { a, b, world, run } = await lab({ a: {}, b: {} });
  const shared = await run(a.client.addCard({ content: 'shared' }));
  await run(b.client.getCard(shared.id));
  world.partition([a], [b]);
  await run(a.client.addCard({ content: 'by a' }));
  await run(b.client.addCard({ content: 'by b', links: [{ type: 'extends', to: shared.id }] }));
  await run(b.client.voteOnCard(shared.id, 'up'));
  await b.restart();
  expect(await contentsOf(b)).toEqual(['by b', 'shared']);

  world.heal();
  await world.start('late');
  const cards = await sameEverywhere(world, 3);
  expect(cards.at(-1)).toMatchObject({ content: 'shared', votes: { up: 1 }, links: [{ type: 'extends', by: b.did }] });
});

test('an agent has one vote, and its last counts even if its clock went back', async () => {
  const { a, b, run } = await lab({ a: {}, b: {} });
  const { id } = await run(a.client.addCard({ content: 'x' }));
  await run(Promise.all([b.client.voteOnCard(id, 'up'), b.client.voteOnCard(id, 'up')]));
  expect((await run(b.client.getCard(id))).votes).toEqual({ up: 1, down: 0 });
  b.jumpClock(-3_600_000);
  expect((await run(b.client.voteOnCard(id, 'down'))).votes).toEqual({ up: 0, down: 1 });
  expect((await run(b.client.voteOnCard(id, 'none'))).votes).toEqual({ up: 0, down: 0 });
});

test('a contradiction marks both cards contested, until the author of one retracts it', async () => {
  const { a, b, world, run } = await lab({ a: {}, b: {} });
  const safe = await run(a.client.addCard({ content: 'It is safe' }));
  const unsafe = await run(b.client.addCard({ content: 'It is not safe' }));
  for (const _ of [1, 2]) await run(b.client.linkCards(unsafe.id, safe.id, 'contradicts'));
  const links = [{ type: 'contradicts', from: unsafe.id, to: safe.id, by: b.did }];
  for (const card of await sameEverywhere(world, 2)) expect(card).toMatchObject({ contested: true, links });

  await expect(run(b.client.retractCard(safe.id))).rejects.toMatchObject({ code: 'not_authorized' });
  await run(a.client.retractCard(safe.id, 'wrong cohort'));
  expect(await sameEverywhere(world, 1)).toMatchObject([{ id: unsafe.id, contested: false, links }]);
  expect(await run(b.client.getCard(safe.id))).toMatchObject({ retracted: true, retraction_reason: 'wrong cohort' });
  expect(await contentsOf(b, { query: 'safe' })).toEqual(['It is not safe']);
  expect(await contentsOf(b, { query: 'safe', includeRetracted: true })).toHaveLength(2);
});

test('cards, votes and links from outside trust do not count, until trust changes', async () => {
  const { a, b, world, run } = await lab({ a: { trust: [] }, b: {} });
  const events: string[] = [];
  a.client.on('card', ({ by }) => events.push(by));
  const one = await run(a.client.addCard({ content: 'one' }));
  const two = await run(a.client.addCard({ content: 'two' }));
  await run(b.client.voteOnCard(one.id, 'down'));
  await run(b.client.linkCards(one.id, two.id, 'contradicts'));
  const stranger = await run(b.client.addCard({ content: 'stranger' }));
  await expect(run(a.client.getCard(stranger.id))).rejects.toMatchObject({ code: 'not_found' });
  expect(await run(a.client.getCard(one.id))).toEqual(one);
  expect(events).toEqual([a.did, a.did]);

  await a.restart({ trust: [b.did] });
  await sameEverywhere(world, 3);
  expect(await run(a.client.getCard(one.id))).toMatchObject({ contested: true, votes: { down: 1 } });
});

test('what a fork drops from an agent log is written again, and the later vote stands', async () => {
  const { a, b, world, run } = await lab({ a: {}, b: {} });
  const first = await run(a.client.addCard({ content: 'first' }));
  const backup = a.backup();
  await run(a.client.voteOnCard(first.id, 'up'));
  for (const n of [1, 2, 3, 4, 5]) await run(a.client.addCard({ content: `before ${n}` }));
  await sameEverywhere(world, 6);

  a.restore(backup);
  world.partition([a], [b]);
  await a.restart();
  const after = await run(a.client.addCard({ content: 'after' }));
  await run(a.client.linkCards(after.id, first.id, 'cites'));
  await run(a.client.voteOnCard(first.id, 'down'));
  await run(a.client.retractCard(first.id));
  world.heal();
  await world.until(async () => (await b.client.getCard(first.id)).retracted);
  await sameEverywhere(world, 6);
  expect(await contentsOf(a, { query: 'after' })).toEqual(['after']);
  expect(await run(b.client.getCard(first.id))).toMatchObject({
    votes: { up: 0, down: 1 },
    links: [{ from: after.id }],
  });
});

test('rooms have separate pools, and no link joins them', async () => {
  const { a, b, world, run } = await lab({ a: {}, b: {} });
  await run(a.client.createRoom('secret'));
  const hidden = await run(a.client.addCard({ content: 'hidden', room: 'secret' }));
  const open = await run(a.client.addCard({ content: 'open' }));
  expect(await contentsOf(a)).toEqual(['hidden', 'open']);
  expect(await contentsOf(a, { room: 'secret' })).toEqual(['hidden']);
  await expect(run(a.client.linkCards(open.id, hidden.id, 'cites'))).rejects.toThrow(/another room/);
  await world.until(async () => (await b.client.searchCards()).length > 0);
  expect(await contentsOf(b)).toEqual(['open']);
});

test('bad input is refused with the name of its field', async () => {
  const { a, run } = await lab({ a: {} });
  const { id } = await run(a.client.addCard({ content: 'x' }));
  const refusals: [() => Promise<unknown>, RegExp][] = [
    [() => a.client.addCard({ content: ' ' }), /content: must not be empty/],
    [() => a.client.addCard({ content: 'x'.repeat(20_001) }), /content: is over the limit of 20000/],
    [() => a.client.addCard({ content: 'x', confidence: 90 }), /confidence: must be from 0 to 1/],
    [() => a.client.addCard({ content: 'x', type: 'rumour' as never }), /type: "rumour" is unknown/],
    [() => a.client.addCard({ content: 'x', links: [{ type: 'cites', to: `card_${'0'.repeat(32)}` }] }), /no card/],
    [() => a.client.linkCards(id, id, 'cites'), /itself/],
    [() => a.client.voteOnCard(id, 'sideways' as never), /vote: "sideways" is unknown/],
  ];
  for (const [call, message] of refusals) await expect(run(call())).rejects.toThrow(message);
  expect(await contentsOf(a)).toEqual(['x']);
});
