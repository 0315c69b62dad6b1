/** The checks of `npm run chaos`, shown to pass and to fail on simulated nodes. */
import { expect, test } from 'vitest';
import { type Fact, Facts } from '../scripts/chaos/facts.js';
import { Memos } from '../scripts/chaos/memos.js';
import { Trails } from '../scripts/chaos/trails.js';
import { Acknowledgements } from '../scripts/support/acknowledged.js';
import { lab, task } from './support/sim.js';

async function room() {
  const made = await lab({ a: {}, b: {} });
  const { world, run, get, summon } = made;
  const id = await summon([task('t'), task('u')]);
  await world.advance(1_000);
  const acknowledged = new Acknowledgements();
  const complete = async (host, step_id: string, memo: string) => {
    await run(host.client.claimStep(step_id));
    await run(host.client.submitStep(step_id, { memo }));
    acknowledged.record({ call: 'submitStep', id, by: host.did, step_id, memo });
    await world.advance(1_000);
  };
  const factsOf = async (host): Promise<Fact[]> => [
    ...(await run(host.client.auditLog(id))).map((entry) => ({ kind: 'entry', id, entry })),
    ...(await get(id, host)).steps.flatMap(({ step_id, result }) =>
      result ? { kind: 'result', id, step_id, result } : [],
    ),
  ];
  const missing = (facts: Facts, { client }) => run(facts.missingFrom(client, new Trails(client)));
  return { ...made, id, acknowledged, complete, factsOf, missing };
}

test('what a member held is missed on a restored node until it has come back', async () => {
  const { a, b, world, complete, factsOf, missing } = await room();
  const backup = a.backup();
  await complete(b, 't', 'seen');
  const held = new Facts();
  held.add([await factsOf(b)]);
  a.restore(backup);
  world.partition([a], [b]);
  await a.restart();
  expect(await missing(held, a)).toContainEqual(expect.stringMatching(/"kind":"result".*"seen".*is gone/));
  world.heal();
  await world.advance(15_000);
  expect(await missing(held, a)).toEqual([]);
});

test('a call is excused only if it is at risk, is the victim’s, and no member holds it', async () => {
  const { a, b, world, acknowledged, complete, factsOf } = await room();
  await complete(a, 't', 'seen');
  world.partition([a], [b]);
  await complete(a, 'u', 'unseen');
  const held = new Facts();
  held.add([await factsOf(b)]);
  expect(await acknowledged.excuse(b.did, () => true, held)).toBe(0);
  expect(await acknowledged.excuse(a.did, () => false, held)).toBe(0);
  expect(await acknowledged.excuse(a.did, () => true, held)).toBe(1);
  expect(acknowledged.calls).toMatchObject([{ memo: 'seen' }]);
});

test('a superseded result counts as kept, unless every member had held it', async () => {
  const { a, b, world, run, acknowledged, complete, factsOf, missing } = await room();
  const backup = a.backup();
  await complete(b, 't', 'seen');
  a.restore(backup);
  world.partition([a], [b]);
  await a.restart();
  await complete(a, 't', 'again');
  const [ofOne, ofAll] = [new Facts(), new Facts()];
  ofOne.add([await factsOf(a), []]);
  ofAll.add([await factsOf(a)]);
  world.heal();
  await world.advance(15_000);

  expect(await run(acknowledged.lostBy(new Trails(b.client)))).toEqual([]);
  expect(await missing(ofOne, b)).toEqual([]);
  expect(await missing(ofAll, b)).toEqual([expect.stringMatching(/"kind":"result".*"again".*is gone/)]);
});

test('a memo is wrong unless it was written for that step', () => {
  const violations = [];
  const memos = new Memos(violations);
  const [draft, post] = [memos.offer('chain', 'draft'), memos.offer('chain', 'post')];
  memos.checkInputs('chain', [{ step_id: 'draft', memo: draft, artifacts: [] }]);
  expect(violations).toEqual([]);
  memos.checkInputs('chain', [{ step_id: 'draft', memo: post, artifacts: [] }]);
  expect(violations).toEqual([expect.stringContaining(post)]);
});
