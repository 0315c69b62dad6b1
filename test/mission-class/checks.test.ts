import { expect, test } from 'vitest';
import { Mission } from '../../src/index.js';
import { TEMPLATES } from '../../src/rules/chain/templates.js';
import { fail, modelSaying, scratchFile, step } from './support.js';

const check = (more = {}) => step('check', { kind: 'verification', reviews: ['work'], ...more });

test('a template whose check fails redoes the work and its review, and any save on the way resumes', async () => {
  const ran: string[] = [];
  const saves: string[] = [];
  const executor = ({ step_id, kind, edits, attempt }) => {
    ran.push(step_id);
    if (step_id === 'confirm' && attempt === 1) return { status: 'failed' as const, memo: 'red' };
    const content = `--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+${attempt}\n`;
    return kind === 'review'
      ? { decision: 'approve' as const }
      : edits
        ? { artifacts: [{ artifact_type: 'diff', content }] }
        : 'ok';
  };
  const save = (_: unknown, mission: Mission) => mission.save(saves[saves.push(scratchFile()) - 1] as string);
  const steps = TEMPLATES.find(({ name }) => name === 'bug_fix')?.steps;
  const mission = await new Mission({
    goal: 'g',
    steps,
    executor,
    hooks: { onStepDone: save, onStepStart: save },
  }).run();
  expect(ran.slice(2)).toEqual(['fix', 'review_fix', 'confirm', 'fix', 'review_fix', 'confirm']);
  expect(mission.steps[2]).toMatchObject({ status: 'done', feedback: ['red'] });
  for (const path of saves) expect((await (await Mission.resume(path, { executor })).run()).status).toBe('succeeded');
});

test('work that awaits its check keeps its output across a resume, and is not done again', async () => {
  const path = scratchFile();
  const steps = [step('work', { executor: () => ({ output: [1] }) }), check({ executor: fail, max_retries: 0 })];
  await (await new Mission({ goal: 'g', steps }).run()).save(path);
  const executors = { work: fail, check: ({ inputs }) => JSON.stringify(inputs[0].output) };
  const resumed = await (await Mission.resume(path, { executors })).run();
  expect(resumed.steps.map(({ result }) => result?.output ?? result?.memo)).toEqual([[1], '[1]']);
});

test('a mission that does a check fails the work by saying so, and not by stalling', async () => {
  const answers = [fail, () => 'Red.\n{"decision": "request_revision"}', () => 'Green.'];
  const inner = new Mission({
    goal: 'i',
    steps: [step('try', { max_retries: 0 })],
    executor: () => answers.shift()?.() ?? '',
  });
  const mission = await new Mission({
    goal: 'g',
    steps: [step('work'), check({ executor: inner })],
    executor: () => 'w',
  }).run();
  expect(mission.steps).toMatchObject([{ status: 'done', attempts: 2, feedback: ['Red.'] }, { attempts: 3 }]);
});

test.each(Object.entries({ when: 'true', for_each: [1], output: {}, run: 'test', sleep: 1, uses: 'bug_fix' }))(
  'a step with %s is refused by that name',
  (field, value) => {
    const steps = [step('a', { [field]: value })];
    expect(() => new Mission({ goal: 'g', steps })).toThrow(`step "a": the Mission class cannot run "${field}"`);
  },
);

test('the planner is taught no control flow, and a plan that has some is not run', async () => {
  const { model, prompts } = modelSaying({ steps: [{ step_id: 'a', description: 'd', for_each: [1, 2] }] });
  const mission = await new Mission({ goal: 'g', model, executor: fail }).run();
  expect(prompts[0]).not.toContain('for_each');
  expect(mission).toMatchObject({ status: 'failed', reason: expect.stringContaining('for_each'), steps: [] });
});
