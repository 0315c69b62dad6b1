import { expect, test } from 'vitest';
import type { HeldStep, Verdict } from '../../src/index.js';
import { agreeable, lab, outcomes, review, statuses, stepOf, task } from '../support/sim.js';

const reviewed = [task('draft'), review('check', ['draft']), task('ship', ['check'])];

/** Three agents who give these verdicts in turn, and approve once they run out. */
async function panel(verdicts: Verdict[]) {
  const room = await lab({ a: {}, b: {}, c: {} });
  const seen: (HeldStep & { by: string })[] = [];
  for (const { client, did } of room.world.hosts) {
    client.work((step) => {
      seen.push({ ...step, by: did });
      return step.kind === 'review'
        ? (verdicts.shift() ?? { decision: 'approve' })
        : `${step.step_id} v${step.attempt}`;
    });
  }
  return { ...room, runsOf: (id: string) => seen.filter(({ step_id }) => step_id === id) };
}

test('Independent: an author can neither claim nor answer the review of its own work', async () => {
  const { a, b, run, summon, get, ended } = await lab({ a: {}, b: {} });
  const id = await summon([task('draft'), review('check', ['draft']), task('use', ['draft'])]);
  await run(a.client.claimStep('draft'));
  await run(a.client.submitStep('draft', { memo: 'mine' }));
  const selfReview = { code: 'not_eligible', message: expect.stringContaining('self-review') };
  await expect(run(a.client.claimStep('check'))).rejects.toMatchObject(selfReview);
  await expect(run(a.client.reviewStep('check', { decision: 'approve' }))).rejects.toMatchObject(selfReview);
  expect(await run(a.client.getPendingSteps())).toEqual([]);
  expect((await get(id)).steps.map(({ waiting }) => waiting?.reason)).toEqual([
    'review',
    'no_eligible_agent',
    'dependencies',
  ]);

  expect(await run(b.client.getPendingSteps())).toMatchObject([
    { step_id: 'check', subjects: ['draft'], inputs: [{ memo: 'mine' }] },
  ]);
  await expect(run(b.client.submitStep('check', { memo: 'looks fine' }))).rejects.toMatchObject({
    code: 'invalid_input',
  });
  await expect(run(b.client.reviewStep('check', { decision: 'reject', subjects: ['use'] }))).rejects.toMatchObject({
    code: 'invalid_input',
  });
  expect(await run(b.client.reviewStep('check', { decision: 'approve' }))).toEqual({ state: 'accepted' });
  a.client.work(agreeable);
  expect((await ended(id)).status).toBe('completed');
});

test('allow_self_review lets one agent do it all', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  a.client.work(agreeable);
  expect(
    (await ended(await summon([...reviewed, review('again', ['draft'])], { allow_self_review: true }))).status,
  ).toBe('completed');
});

test('Independent: two reviews take two agents, and nothing completes until both approve', async () => {
  const { a, b, c, run, summon, get, ended } = await lab({ a: {}, b: {}, c: {} });
  const id = await summon([task('draft'), review('one', ['draft']), review('two', ['draft'])]);
  await run(a.client.claimStep('draft'));
  await run(a.client.submitStep('draft', { memo: 'text' }));
  await run(b.client.claimStep('one'));
  await run(b.client.reviewStep('one', { decision: 'approve' }));
  expect(statuses(await get(id))).toEqual({ draft: 'reviewed', one: 'submitted', two: 'pending' });
  await expect(run(b.client.claimStep('two'))).rejects.toMatchObject({ code: 'not_eligible' });
  c.client.work(agreeable);
  expect(statuses(await ended(id))).toEqual({ draft: 'completed', one: 'completed', two: 'completed' });
});

test('request_revision returns the work to its author with the feedback, and the next step gets what was approved', async () => {
  const { summon, ended, runsOf } = await panel([{ decision: 'request_revision', feedback: 'Cite it.' }]);
  const chain = await ended(await summon(reviewed));
  const [first, second] = runsOf('draft');
  expect(second).toMatchObject({ by: first.by, feedback: ['Cite it.'], previous: { memo: 'draft v1' } });
  expect(runsOf('check').map(({ inputs }) => inputs[0].memo)).toEqual(['draft v1', 'draft v2']);
  expect(runsOf('ship')).toMatchObject([{ inputs: [{ step_id: 'check', subjects: [{ memo: 'draft v2' }] }] }]);
  expect(outcomes(chain, 'draft')).toEqual(['revision_requested', 'accepted']);
});

test('reject fails the attempt, and another agent tries', async () => {
  const { summon, ended, runsOf } = await panel([{ decision: 'reject', feedback: 'Wrong.' }]);
  expect((await ended(await summon(reviewed))).status).toBe('completed');
  const [first, second] = runsOf('draft');
  expect(second.by).not.toBe(first.by);
  expect(second.feedback).toEqual(['Wrong.']);
});

test.each([
  ['reject', 3, /was rejected after 3 attempts: No\./],
  ['request_revision', 4, /still not approved after 3 revisions: No\./],
])('endless verdicts of %s end the chain', async (decision, attempts, reason) => {
  const { summon, ended } = await panel(Array(20).fill({ decision, feedback: 'No.' }));
  const chain = await ended(await summon(reviewed));
  expect(chain).toMatchObject({ status: 'failed', reason: expect.stringMatching(reason) });
  expect(stepOf(chain, 'draft')).toMatchObject({ status: 'rejected', attempts });
});

test('new work needs new reviews, also from the reviewer who had approved', async () => {
  const { summon, ended, runsOf } = await panel([{ decision: 'approve' }, { decision: 'request_revision' }]);
  await ended(await summon([task('draft'), review('one', ['draft']), review('two', ['one'])]));
  expect(runsOf('one').map(({ inputs }) => inputs[0].memo)).toEqual(['draft v1', 'draft v2']);
});

test('a verdict can send back some subjects and leave the rest', async () => {
  const { summon, ended } = await panel([{ decision: 'request_revision', subjects: ['y'] }]);
  const chain = await ended(await summon([task('x'), task('y'), review('check', ['x', 'y'])]));
  expect(chain.steps.map(({ attempts }) => attempts)).toEqual([1, 2, 2]);
});

test('grants leave enough non-authors for the reviews', async () => {
  const { summon, ended, runsOf } = await panel([]);
  const parts = ['p1', 'p2', 'p3', 'p4', 'p5'];
  await ended(await summon([...parts.map((id) => task(id)), review('one', parts), review('two', parts)]));
  expect(new Set(parts.map((id) => runsOf(id)[0].by)).size).toBe(1);
});

test('the only agent who can review is kept from the work', async () => {
  const { a, b, summon, ended } = await lab({ a: { capabilities: ['audit'] }, b: {} });
  b.client.work(agreeable);
  a.client.work(agreeable);
  await ended(await summon([task('warm up')]));
  const chain = await ended(
    await summon([task('draft'), review('check', ['draft'], { requirements: { capabilities: ['audit'] } })]),
  );
  expect(chain.steps.map(({ assigned_to }) => assigned_to)).toEqual([b.did, a.did]);
});

test('anything but a verdict fails a review, and a skipped review never approves', async () => {
  const { a, b, run, summon, ended } = await lab({ a: {}, b: {} });
  for (const { client } of [a, b]) client.work(() => 'approve');
  const id = await summon(reviewed);
  expect((await ended(id)).reason).toMatch(/"check" failed.*no verdict/);
  await run(a.client.skipStep('check'));
  expect(statuses(await ended(id))).toEqual({ draft: 'skipped', check: 'skipped', ship: 'skipped' });
});

test('the only agent who can do one of two reviews is kept from the other', async () => {
  const { world, summon, ended } = await lab({ a: {}, b: {}, c: { capabilities: ['security'] } });
  for (const { client } of world.hosts) client.work(agreeable);
  const steps = [
    task('draft'),
    review('any', ['draft']),
    review('expert', ['draft'], { requirements: { capabilities: ['security'] } }),
  ];
  for (let round = 0; round < 4; round++) expect((await ended(await summon(steps))).status).toBe('completed');
});

test('a subject that is skipped along with another is not reopened by the same rejection', async () => {
  const { summon, ended } = await panel([{ decision: 'approve' }, { decision: 'reject' }]);
  const steps = [task('s1', [], { max_retries: 0 }), task('s2'), review('r1', ['s1']), review('r2', ['r1', 's2'])];
  const chain = await ended(await summon(steps, { on_max_retries: 'skip' }));
  expect(chain.steps.map(({ status }) => status)).toEqual(steps.map(() => 'skipped'));
});
