import { expect, test, vi } from 'vitest';
import { Mission } from '../../src/index.js';
import { fail, hang, modelSaying, recorder, step } from './support.js';

const goal = 'Ship it';

test('out of retries it stalls once other branches have ended, escalates, and goes on when run again', async () => {
  const told: string[] = [];
  const tell = (self: Mission, stuck: { step_id: string }) => told.push(`${self.status} ${stuck.step_id}`);
  const { calls, executor, ids } = recorder();
  const broken = vi.fn(fail);
  const steps = [step('a'), step('b', { executor: broken }), step('c'), step('aside', { depends_on: ['a'] })];
  const mission = new Mission({
    goal,
    steps,
    executor,
    stallPolicy: { escalate: tell },
    hooks: { onMissionStall: tell },
  });
  await mission.run();
  expect(mission.stepSummary()).toEqual({ a: 'done', b: 'failed', c: 'pending', aside: 'done' });
  expect([told, mission.reason]).toEqual([['stalled b', 'stalled b'], 'Step "b" failed on attempt 3: the tool broke']);

  await mission.setExecutor(executor, 'b').run();
  expect([mission.status, mission.reason, ids()]).toEqual(['succeeded', undefined, ['a', 'aside', 'b', 'c']]);
  expect(calls[2]).toMatchObject({
    attempt: 4,
    inputs: [{ memo: 'did a' }],
    feedback: Array(3).fill('the tool broke'),
  });
  expect(broken).toHaveBeenCalledWith(
    expect.objectContaining({ idempotency_key: calls[2]?.idempotency_key }),
    expect.anything(),
  );
});

test.each([
  [{ onToolFailure: 'skip' }, fail, 1, 'succeeded', 'skipped'],
  [{ onToolFailure: 'abort' }, fail, 1, 'failed', 'failed'],
  [{ onToolFailure: 'escalate' }, fail, 1, 'stalled', 'failed'],
  [{ onToolFailure: 'skip' }, hang, 2, 'stalled', 'failed'],
  [{ onStepTimeout: 'skip' }, hang, 1, 'succeeded', 'skipped'],
  [{ onStepTimeout: 'abort' }, hang, 1, 'failed', 'failed'],
  [{ onStepTimeout: 'abort' }, fail, 2, 'stalled', 'failed'],
  [{}, hang, 2, 'stalled', 'failed'],
  [{ onMaxRetries: 'skip' }, fail, 2, 'succeeded', 'skipped'],
  [{ onMaxRetries: 'abort' }, fail, 2, 'failed', 'failed'],
  [{ onMaxRetries: 'retry' }, fail, 6, 'stalled', 'failed'],
  [{ onMaxRetries: 'retry', onStepTimeout: 'skip' }, fail, 6, 'stalled', 'failed'],
] as const)(
  'the policy %o, with %o, ends after %i attempts as %s',
  async (stallPolicy, executor, attempts, status, ofStep) => {
    const onRetry = vi.fn();
    const steps = [step('a', { executor, max_retries: 1, timeout_ms: executor === hang ? 20 : undefined }), step('b')];
    const mission = await new Mission({ goal, steps, stallPolicy, executor: () => 'ok', hooks: { onRetry } }).run();
    expect([mission.status, mission.steps[0]?.attempts]).toEqual([status, attempts]);
    expect(mission.stepSummary()).toEqual({ a: ofStep, b: status === 'succeeded' ? 'done' : 'pending' });
    expect(onRetry).toHaveBeenCalledTimes(attempts - 1);
  },
);

test('abort stops the steps that are still running', async () => {
  const steps = [step('a', { parallel: true, executor: hang }), step('b', { parallel: true, executor: fail })];
  const mission = await new Mission({ goal, steps, stallPolicy: { onToolFailure: 'abort' } }).run();
  expect([mission.status, mission.stepSummary()]).toEqual(['failed', { a: 'pending', b: 'failed' }]);
});

test('escalate may mend the cause and run the mission again', async () => {
  const escalate = (self: Mission) => self.setExecutor(() => 'mended').run();
  const mission = new Mission({ goal, executor: fail, stallPolicy: { onToolFailure: 'escalate', escalate } });
  expect((await mission.run()).status).toBe('succeeded');
});

test('replan replaces what is left, and hands the finished work to the new steps', async () => {
  const { model, prompts } = modelSaying({ steps: [step('b'), step('d', { depends_on: ['b'] })] });
  const { calls, executor } = recorder();
  const steps = [step('a'), step('b', { executor: fail }), step('c')];
  const mission = await new Mission({ goal, steps, model, executor, stallPolicy: { onMaxRetries: 'replan' } }).run();
  expect(mission.stepSummary()).toEqual({ a: 'done', b: 'skipped', c: 'skipped', 'b-2': 'done', d: 'done' });
  expect(calls.map(({ inputs }) => inputs[0]?.memo)).toEqual([undefined, 'did a', 'did b-2']);
  expect(prompts[0]).toContain('the tool broke');
});

test('replanning is bounded, needs a model, and cannot drop a gate', async () => {
  const stallPolicy = { onToolFailure: 'replan' } as const;
  const { model, prompts } = modelSaying({ steps: [step('again')] });
  const looping = await new Mission({ goal, steps: [step('a')], model, executor: fail, stallPolicy }).run();
  expect([looping.status, prompts.length]).toEqual(['stalled', 3]);
  expect(looping.reason).toMatch(/replanned 3 times/);

  const steps = [step('a'), step('post', { action: 'publish' })];
  const gated = await new Mission({ goal, steps, model, executor: fail, stallPolicy }).run();
  expect([gated.stepSummary(), gated.reason]).toEqual([
    { a: 'failed', post: 'pending' },
    expect.stringMatching(/publish/),
  ]);
  await expect(new Mission({ goal, executor: fail, stallPolicy }).run()).rejects.toThrow(/replan needs a model/);
});

test('a gated step stalls until a callback approves it', async () => {
  const { executor, ids } = recorder();
  const mission = await new Mission({ goal, steps: [step('a'), step('post', { action: 'publish' })], executor }).run();
  expect([mission.status, ids()]).toEqual(['stalled', ['a']]);
  expect(mission.reason).toMatch(/"post" needs approval for its action, publish, and there is no approve callback/);
  expect((await mission.run({ approve: fail })).reason).toMatch(/callback failed: the tool broke/);
  expect((await mission.run({ approve: () => 'no' as never })).reason).toMatch(/must return true or false/);

  const approve = vi.fn(async () => true);
  expect([(await mission.run({ approve })).status, ids()]).toEqual(['succeeded', ['a', 'post']]);
  expect(approve.mock.calls).toMatchObject([[{ action: 'publish', inputs: [{ memo: 'did a' }] }, {}]]);
});

test('a denial skips the step and what depends on it', async () => {
  const steps = [step('post', { action: 'publish' }), step('boast')];
  const mission = await new Mission({ goal, steps, executor: fail, approve: () => false }).run();
  expect(mission.steps).toMatchObject([
    { status: 'skipped', error: expect.stringMatching(/denied/) },
    { status: 'skipped' },
  ]);
});

test("an executor's own request for approval is gated in the same way", async () => {
  const mission = new Mission({
    goal,
    executor: (_, { requestApproval }) => requestApproval('pay', '$5').then(() => 'paid'),
  });
  expect((await mission.run()).reason).toMatch(/its action, pay/);
  await mission.run({ approve: ({ details }) => details === '$5' });
  expect(mission.steps[0]?.result?.memo).toBe('paid');
});
