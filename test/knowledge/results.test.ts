/** Cards that come with the results of steps. */
import { expect, test } from 'vitest';
import { lab, review, task } from '../support/sim.js';
import { contentsOf, sameEverywhere } from './support.js';

test('cards enter the pool when their result is accepted, and those of a rejected one never do', async () => {
  const { a, b, c, world, run, summon, ended, when } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('find', [], { retry_delay_ms: 0 }), review('check', ['find'])]);
  for (const [content, decision] of [
    ['wrong', 'reject'],
    ['right', 'approve'],
  ] as const) {
    await run(b.client.getPendingSteps({ waitMs: 10_000 }));
    await run(b.client.submitStep('find', { cards: [content, { content: content.repeat(1000), type: 'evidence' }] }));
    await when(id, ({ steps }) => steps[0].status === 'submitted', c);
    expect(await contentsOf(a)).toEqual([]);
    await run(c.client.claimStep('check'));
    await run(c.client.reviewStep('check', { decision }));
  }
  await ended(id);
  await sameEverywhere(world, 2);
  expect(await run(c.client.searchCards({ type: 'finding', chain_id: id }))).toMatchObject([
    { content: 'right', author: b.did, source: { chain_id: id, step_id: 'find' } },
  ]);
});

test('a node that restarts or joins late shows the same cards, which only their author can retract', async () => {
  const { a, b, world, run, summon, ended } = await lab({ a: {}, b: {} });
  b.client.work((step) => ({ cards: [`from ${step.step_id}`] }));
  await ended(await summon([task('one'), task('two')]));
  const before = await sameEverywhere(world, 2);
  await world.advance(2_000);
  await a.restart();
  await world.start('late');
  expect(await sameEverywhere(world, 2)).toEqual(before);

  await expect(run(a.client.retractCard(before[0].id))).rejects.toMatchObject({ code: 'not_authorized' });
  await run(b.client.retractCard(before[0].id));
  expect(await sameEverywhere(world, 1)).toEqual([before[1]]);
});

test('a leader that crashes once it has stored a result still has its cards', async () => {
  const { a, run, summon } = await lab({ a: {} });
  await summon([task('t')]);
  await run(a.client.claimStep('t'));
  await run(a.client.submitStep('t', { cards: ['kept'] }));
  await a.restart();
  expect(await contentsOf(a, { query: 'kept' })).toEqual(['kept']);
});

test("a step's card counts where its leader is trusted, whoever wrote it", async () => {
  const { a, b, world, run, summon, ended } = await lab({ a: {}, b: {} });
  const trustsLeader = await world.start('c', { trust: [a.did] });
  const trustsAuthor = await world.start('d', { trust: [b.did] });
  b.client.work(() => ({ cards: ['found'] }));
  const id = await summon([task('t')]);
  for (const host of [trustsLeader, trustsAuthor]) await ended(id, host);
  expect(await contentsOf(trustsAuthor)).toEqual([]);
  const [card] = await run(trustsLeader.client.searchCards());
  expect(card).toMatchObject({ author: b.did });

  await run(b.client.retractCard(card.id));
  await world.until(async () => (await trustsLeader.client.getCard(card.id)).retracted);
});

test('a fork drops the cards of a superseded result, and keeps those that are carried over', async () => {
  const { a, b, c, world, run, summon } = await lab({ a: {}, b: {}, c: {} });
  const finish = async (host, step: string, content: string) => {
    await run(host.client.claimStep(step));
    await run(host.client.submitStep(step, { cards: [content] }));
  };
  await summon(['s0', 's1', 's2', 's3', 's4'].map((step) => task(step)));
  await finish(b, 's0', 'common');
  const backup = a.backup();
  await finish(b, 's1', 'kept s1');
  await sameEverywhere(world, 2);

  a.restore(backup);
  world.partition([a], [b, c]);
  await a.restart();
  await finish(a, 's1', 'dropped');
  for (const step of ['s2', 's3']) await finish(a, step, `kept ${step}`);
  expect(await contentsOf(a, { query: 'dropped' })).toEqual(['dropped']);
  world.heal();
  await sameEverywhere(world, 4);
  expect(await contentsOf(a, { query: 'dropped' })).toEqual([]);
  await world.advance(1_000);
  await c.restart();
  expect((await contentsOf(c)).sort()).toEqual(['common', 'kept s1', 'kept s2', 'kept s3']);
});

test("a mission's step is given the last cycle's cards, then the matches, and none that is retracted", async () => {
  const { a, world, run } = await lab({ a: {} });
  await run(a.client.addCard({ content: 'Qubits decohere' }));
  await run(a.client.addCard({ content: 'Unrelated' }));
  await run(a.client.retractCard((await run(a.client.addCard({ content: 'Qubits are magic' }))).id));
  const given: string[][] = [];
  a.client.work((step) => {
    const cycle = given.push((step.cards ?? []).map(({ content }) => content));
    return { cards: Array.from({ length: 15 }, () => `cycle ${cycle}`) };
  });
  const { id } = await run(
    a.client.createMission({
      goal: 'Study qubits',
      steps: [task('look')],
      cadence: { intervalMs: 1_000 },
      maxCycles: 3,
    }),
  );
  await run(a.client.waitForMission(id));
  const of = (cycle: number, count: number) => Array(count).fill(`cycle ${cycle}`);
  expect(given).toEqual([
    ['Qubits decohere'],
    [...of(1, 15), 'Qubits decohere'],
    [...of(2, 15), ...of(1, 5), 'Qubits decohere'],
  ]);
  const cards = await run(a.client.searchCards({ mission: id }));
  expect(cards).toHaveLength(45);
  expect(cards[0].source).toEqual({ mission_id: id, cycle: 3, chain_id: `${id}.3`, step_id: 'look' });
  await sameEverywhere(world, 47);
});
