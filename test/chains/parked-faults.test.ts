/** Parked chains after a repair or a prune, those that are large, and those that a hostile member has written. */
import { expect, test } from 'vitest';
import { hashOf } from '../../src/protocol/codec.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { keysOf, rebuildDrive } from '../damage/drives.js';
import type { Host } from '../sim/world.js';
import { approver } from '../support/forge.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
import { agreeable, lab, review, task } from '../support/sim.js';

const PARKED_WITHIN_MS = 3_000;
const gated = (id: string, needs: string[] = []) => task(id, needs, { action: 'publish' });
const parkedOn = (host: Host): number => keysOf(host, '/parked/').length;

test('Final: a chain whose end this node missed is still ended after a repair', async () => {
  const { world, run, a, c, summon, ended } = await lab({ a: {}, c: {} });
  const id = await summon([gated('t')]);
  await world.advance(PARKED_WITHIN_MS);
  await c.stop();
  await run(a.client.cancelChain(id));
  // A repair parks a chain only as it reads the logs after it.
  for (let later = ''; later < id; ) later = await summon([task('t')]);
  await world.advance(PARKED_WITHIN_MS);
  await run(a.client.prune({ olderThanMs: 0 }));
  await c.restart();
  await ended(id, c);
  await world.advance(PARKED_WITHIN_MS);
  await c.stop();
  await rebuildDrive(c);
  await c.restart();
  await world.advance(PARKED_WITHIN_MS);
  expect(await run(c.client.listApprovals())).toEqual([]);
  expect(await run(c.client.listChains({ status: 'cancelled' }))).toMatchObject([{ chain_id: id }]);
});

test('a prune does not mention a running chain that was once parked', async () => {
  const { world, run, a, summon } = await lab({ a: {} });
  await summon([task('t')]);
  await world.advance(PARKED_WITHIN_MS);
  const whileParked = await run(a.client.prune({ olderThanMs: 0 }));
  await run(a.client.claimStep('t'));
  expect(await run(a.client.prune({ olderThanMs: 0 }))).toEqual(whileParked);
});

test('an approval with large inputs is not copied into the record, and shows the same', async () => {
  const { world, run, a, summon, when } = await lab({ a: {} });
  a.client.work(() => 'x'.repeat(2_000), { concurrency: 50 });
  const steps = Array.from({ length: 140 }, (_, at) => task(`s${at}`));
  const id = await summon([
    ...steps,
    gated(
      'last',
      steps.map(({ step_id }) => step_id),
    ),
  ]);
  await when(id, (chain) => chain.steps.at(-1)?.waiting?.reason === 'approval');
  const before = await run(a.client.listApprovals());
  await world.advance(10_000);
  expect(keysOf(a, '/parked-details/').map((key) => a.drive.entries.get(key).length < 10_000)).toEqual([true]);
  expect(await run(a.client.listApprovals())).toEqual(before);
});

const openApproval = (step: string) => ({
  ...{ step, action: 'publish', inputs: hashOf(''), details: '', occurrence: 0, round: 0 },
  ...{ status: 'open', asked_at: 0 },
});

test("a chain that copies another's approval ID, and then ends, leaves that approval to be given", async () => {
  const { world, run, a, summon, ended, found, commit, gossip, mallory } = await withMallory({ a: {} });
  const id = await summon([gated('t')]);
  await world.advance(PARKED_WITHIN_MS);
  const approval = (await run(a.client.listApprovals()))[0]?.id as string;
  const { signed, log, hash } = found('chain', {
    main: updateOf([
      ['header', 'only', CHAIN_HEADER],
      ['approvals', approval, { ...openApproval('t'), asked_by: mallory.did }],
    ]),
  });
  gossip({ type: 'commits', commits: [signed] });
  await world.advance(PARKED_WITHIN_MS);
  expect(parkedOn(a)).toBe(2);
  const update = updateOf([['progress', 'only', { status: 'cancelled' }]], 2);
  gossip({ type: 'commits', commits: [commit({ log, seq: 1, prev: hash, updates: [{ doc: 'main', update }] })] });
  await world.advance(PARKED_WITHIN_MS);
  await run(a.client.approve(approval));
  a.client.work(agreeable);
  expect((await ended(id)).status).toBe('completed');
});

const layers = (count: number, width: number) =>
  Array.from({ length: count * width }, (_, at) => {
    const below = Array.from({ length: width }, (_, one) => `s${at - (at % width) - width + one}`);
    return at < width ? task(`s${at}`) : review(`s${at}`, below, { reviews: below });
  });

const unlike = Array.from({ length: 40 }, (_, at) =>
  task(`s${at}`, [], { requirements: { capabilities: [`c${at}`] } }),
);

test.each([
  ['a review of itself', [review('s0', [], { reviews: ['s0'] })], {}, 1],
  ['reviews of reviews, each of two others', layers(45, 2), {}, 1],
  ['reviews of reviews, thousands deep', layers(6_000, 1), {}, 0],
  ['a long list of agents to repeat for each step', unlike, { trust: Array(1_000).fill(approver.did) }, 0],
])('a chain with %s stops no member that tries to park it', async (_, steps, header, parked) => {
  const { world, a, summon, ended, found, gossip, mallory, run } = await withMallory({ a: {} });
  const plan = JSON.stringify([...steps, gated('last', [steps.at(-1)?.step_id as string])]);
  const blob = blobRefOf(Buffer.from(plan));
  // Mallory serves no blobs, so the node gets this one as a memo of its own.
  await summon([task('t')]);
  await run(a.client.claimStep('t'));
  await run(a.client.submitStep('t', { memo: plan }));
  const isInline = plan.length < 2_000;
  const main = updateOf([
    ['header', 'only', { ...CHAIN_HEADER, ...header, plan: isInline ? plan : blob }],
    ['approvals', 'approval_0', { ...openApproval('last'), asked_by: mallory.did }],
  ]);
  const { signed, log } = found('chain', { main }, { blobs: isInline ? [] : [blob] });
  gossip({ type: 'commits', commits: [signed] });
  await world.advance(PARKED_WITHIN_MS);
  expect(parkedOn(a)).toBe(parked);
  expect(await run(a.client.listApprovals())).toMatchObject([{ chain_id: log, step_id: 'last' }]);
  a.client.work(agreeable);
  expect((await ended(await summon([task('t')]))).status).toBe('completed');
});
