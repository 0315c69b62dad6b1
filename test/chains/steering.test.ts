import { expect, test } from 'vitest';
import type { PlanStepInput } from '../../src/rules/chain/plan.js';
import { agreeable, lab, review, statuses, stepOf, task } from '../support/sim.js';

const once = { max_retries: 0 };
const ids = (steps: { step_id: string }[]) => steps.map(({ step_id }) => step_id);

const PLANS: Record<string, { broken: string; steps: PlanStepInput[]; skipped: string[]; continuing: string[] }> = {
  'plain steps go on': {
    broken: 'a',
    steps: [task('a', [], once), task('b', ['a']), task('c', ['b']), task('apart')],
    skipped: [],
    continuing: ['b', 'c'],
  },
  'the review of skipped work takes its dependants along': {
    broken: 'a',
    steps: [task('a', [], once), review('check', ['a']), task('ship', ['check']), task('note', ['a'])],
    skipped: ['check', 'ship'],
    continuing: ['note'],
  },
  'a condition is tested on the missing output': {
    broken: 'a',
    steps: [
      task('a', [], { ...once, output: {} }),
      task('use', ['a'], { when: 'steps.a.output != null' }),
      task('instead', ['a'], { when: 'steps.a.output == null' }),
    ],
    skipped: ['use'],
    continuing: ['instead'],
  },
  'a group with a skipped review stops what builds on it, even while its other steps are open': {
    broken: 'g/check',
    steps: [
      task('g', [], {
        steps: [task('draft'), review('check', ['draft'], once), { step_id: 'nap', sleep: 600_000 }],
      }),
      task('ship', ['g']),
    ],
    skipped: ['g', 'g/draft', 'ship'],
    continuing: [],
  },
  'a fan-out goes on without one item': {
    broken: 'each[1]',
    steps: [task('each', [], { ...once, for_each: [1, 2] }), task('sum', ['each'])],
    skipped: [],
    continuing: ['sum'],
  },
};

test.each(Object.entries(PLANS))('a preview is what the skip then does: %s', async (_, plan) => {
  const { broken, steps, skipped, continuing } = plan;
  const { a, run, get } = await lab({ a: {} });
  const { chain_id } = await run(
    a.client.summon({ goal: 'Skip', steps, on_max_retries: 'escalate', allow_self_review: true }),
  );
  a.client.work((step, context) => (step.step_id === broken ? { status: 'failed' } : agreeable(step, context)));
  await expect(run(a.client.waitForChain(chain_id, { timeoutMs: 5_000 }))).rejects.toThrow('escalated');
  const before = statuses(await get(chain_id));

  const preview = await run(a.client.previewSkip(broken, { chain_id }));
  expect([ids(preview.skipped), ids(preview.continuing), preview.failed]).toEqual([skipped, continuing, []]);
  expect(statuses(await get(chain_id))).toEqual(before);

  await run(a.client.skipStep(broken, { chain_id }));
  const after = await run(a.client.waitForChain(chain_id));
  expect(ids(after.steps.filter(({ status, step_id }) => status === 'skipped' && step_id !== broken))).toEqual(skipped);
  for (const id of continuing) expect(stepOf(after, id).status).toBe('completed');
  await expect(run(a.client.previewSkip(broken, { chain_id }))).rejects.toMatchObject({ code: 'invalid_state' });
});

test('a preview names the steps that would fail for lack of the output', async () => {
  const { a, run, summon, ended } = await lab({ a: {} });
  const chain_id = await summon([
    task('list', [], { ...once, output: { type: 'array' } }),
    task('each', ['list'], { for_each: 'steps.list.output' }),
  ]);
  a.client.work(() => ({ status: 'failed' }));
  await ended(chain_id);
  expect(await run(a.client.previewSkip('list', { chain_id }))).toMatchObject({
    status: 'failed',
    failed: [{ step_id: 'each', reason: expect.stringContaining('needs a list') }],
    continuing: [],
  });
});

test('each attempt has its own work and every verdict on it, but none that spared it', async () => {
  const { a, b, c, run, summon } = await lab({ a: {}, b: {}, c: {} });
  const chain_id = await summon([task('x'), task('y'), review('one', ['x', 'y']), review('two', ['x', 'y'])]);
  async function deliver(step: string, memo: string) {
    await run(a.client.claimStep(step));
    await run(a.client.submitStep(step, { memo }));
  }
  async function judge({ client }: typeof b, step: string, verdict: Parameters<typeof client.reviewStep>[1]) {
    await run(client.claimStep(step));
    await run(client.reviewStep(step, verdict));
  }
  await deliver('x', 'x1');
  await deliver('y', 'y1');
  await judge(b, 'one', { decision: 'approve', feedback: 'fine' });
  await judge(c, 'two', { decision: 'request_revision', feedback: 'longer', subjects: ['x'] });
  await deliver('x', 'x2');
  await judge(b, 'one', { decision: 'approve', feedback: 'better' });

  const told = async (step: string) =>
    (await run(a.client.listAttempts(step, { chain_id }))).map(({ result, verdicts }) => [
      result?.memo,
      ...verdicts.map(({ step_id, decision, result }) => `${step_id} ${decision} ${result.memo}`),
    ]);
  expect(await told('x')).toEqual([
    ['x1', 'one approve fine', 'two request_revision longer'],
    ['x2', 'one approve better'],
  ]);
  expect(await told('y')).toEqual([['y1', 'one approve fine', 'one approve better']]);
  await expect(run(a.client.listAttempts('z', { chain_id }))).rejects.toMatchObject({ code: 'not_found' });
});
