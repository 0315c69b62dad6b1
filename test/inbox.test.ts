import { expect, test } from 'vitest';
import { shortDid } from '../src/identity/did.js';
import { agreeable, lab, review, task } from './support/sim.js';

const gated = [task('post', [], { action: 'publish' })];

test('of two verdicts sent at once to an absent leader, the second is refused, and a repeat is not', async () => {
  const { world, run, ada, ben } = await lab({ ada: {}, ben: {} });
  const worker = ben.client.work((_, { ask }) => ask('Which?'));
  await run(ada.client.createMission({ goal: 'Post', approvers: [ben.did], steps: [...gated, task('choose')] }));
  await world.advance(2_000);
  const [[{ id }], [question]] = await run(Promise.all([ben.client.listApprovals(), ben.client.listQuestions()]));
  expect(await run(ben.client.countInbox())).toEqual({ count: 2 });
  await run(ada.client.close());

  const sent = await run(
    Promise.allSettled([ben.client.deny(id, 'No'), ben.client.approve(id), ben.client.deny(id, 'No')]),
  );
  expect(sent).toMatchObject([
    { value: { state: 'queued' } },
    { reason: { code: 'invalid_state', message: expect.stringContaining('You have already denied this') } },
    { value: { state: 'queued' } },
  ]);
  await run(ben.client.answer(question.id, 'This one'));
  await expect(run(ben.client.answer(question.id, 'That one'))).rejects.toThrow('You have already answered this');
  expect(await run(ben.client.listApprovals())).toMatchObject([{ queued: { status: 'denied', reason: 'No' } }]);
  expect(await run(ben.client.listQuestions())).toMatchObject([{ queued: { answer: 'This one' } }]);
  expect(await run(ben.client.countInbox())).toEqual({ count: 0 });
  await run(worker.stop());
});

test('a review is in the inbox only of those who may take it, and only while no worker can', async () => {
  const { world, run, summon, when, ada, ben } = await lab({ ada: {}, ben: {} });
  ada.client.work(agreeable);
  const id = await summon([task('draft'), review('check', ['draft'])]);
  await when(id, ({ steps }) => steps[0]?.status === 'submitted', ben);
  expect((await run(ben.client.getInbox())).entries).toMatchObject([
    { kind: 'review', chain_id: id, step_id: 'check' },
  ]);
  expect((await run(ada.client.getInbox())).entries).toEqual([]);

  const cy = await world.start('cy', {});
  cy.client.work(() => new Promise(() => {}), { concurrency: 1 });
  await when(id, ({ steps }) => steps[1]?.assigned_to === cy.did);
  const second = await summon([task('draft'), review('check', ['draft'])]);
  await when(second, ({ steps }) => steps[0]?.status === 'submitted', ben);
  expect(await run(ben.client.countInbox())).toEqual({ count: 0 });
});

test('a review that waits for an absent leader cannot be given again', async () => {
  const { run, summon, when, ada, ben } = await lab({ ada: {}, ben: {} });
  ada.client.work(agreeable);
  await when(await summon([task('draft'), review('check', ['draft'])]), ({ steps }) => steps[0]?.result, ben);
  await run(ben.client.claimStep('check'));
  await run(ada.client.close());
  expect(await run(ben.client.reviewStep('check', { decision: 'approve' }))).toEqual({ state: 'queued' });
  await expect(run(ben.client.reviewStep('check', { decision: 'reject' }))).rejects.toThrow('already reviewed this');
});

test('the history keeps the verdicts on steps and budgets of chains that have left memory', async () => {
  const { world, run, summon, ended, ada } = await lab({ ada: {} });
  ada.client.work(agreeable);
  async function decide(id: string, reason?: string): Promise<void> {
    await world.advance(10_000);
    const [request] = await run(ada.client.listApprovals());
    await run(reason ? ada.client.deny(request.id, reason) : ada.client.approve(request.id));
    await ended(id);
  }
  await decide(await summon(gated));
  expect(await run(ada.client.listApprovalHistory())).toHaveLength(1);
  await decide(await summon([task('a'), task('b', ['a'])], { budget: { maxSteps: 1 } }), 'Too dear');
  await world.advance(120_000);

  const history = await run(ada.client.listApprovalHistory());
  expect(history).toMatchObject([
    { action: 'publish', step_id: 'post', status: 'approved', decided_by: ada.did },
    { action: 'exceed_budget', status: 'denied', reason: 'Too dear' },
  ]);
  for (const { asked_at, decided_at = 0 } of history) expect(decided_at - asked_at).toBeGreaterThan(5_000);
  expect(await run(ada.client.listApprovalHistory({ text: 'ADA', after: history[0].id }))).toEqual([history[1]]);
  expect(await run(ada.client.listApprovalHistory({ status: 'approved' }))).toEqual([history[0]]);
});

test('reasons and errors name an agent that is away, and results stay as they were written', async () => {
  const { world, run, summon, when, get, ada, ben } = await lab({ ada: {}, ben: {} });
  const short = shortDid(ada.did);
  ada.client.work(() => ({ memo: short }));
  const id = await summon([task('note'), ...gated, task('later', [], { requirements: { capabilities: ['rare'] } })]);
  await when(id, ({ steps }) => steps[0]?.status === 'completed');
  const [request] = await run(ada.client.listApprovals());
  await run(ada.client.deny(request.id));
  await expect(run(ada.client.approve(request.id))).rejects.toThrow('You have already denied this.');
  await when(id, ({ steps }) => steps[1]?.status === 'skipped', ben);
  await run(ada.client.close());
  await world.advance(60_000);

  expect((await get(id, ben)).steps).toMatchObject([
    { result: { memo: short } },
    { reason: `publish was denied by ada (${short})` },
    { waiting: { detail: expect.stringContaining(`The leader, ada (${short}), is out of reach`) } },
  ]);
  await expect(run(ben.client.approve(request.id))).rejects.toThrow(`Ask ada (${short}).`);
});
