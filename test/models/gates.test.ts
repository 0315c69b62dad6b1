import { expect, test } from 'vitest';
import { outcomeOf } from '../../src/agents/models/outcome.js';
import { type HeldStep, Mission, type ModelAgentOptions, modelAgent } from '../../src/index.js';
import { fail, modelSaying, recorder, step } from '../mission-class/support.js';
import { STEP } from '../support/held-step.js';
import { block, serveModel } from './server.js';

test('the approval of one tool does not let a retry run another', async () => {
  await serveModel([{ calls: [['post', { id: 1 }]] }, ' ', ' ', { calls: [['wipe', { id: 1 }]] }, 'Done.']);
  const ran: string[] = [];
  const tool = (name: string) => ({
    inputSchema: { type: 'object' },
    action: 'publish',
    execute: () => ran.push(name),
  });
  const tools = { post: tool('post'), wipe: tool('wipe') } as unknown as ModelAgentOptions['tools'];
  const mission = new Mission({ goal: 'g', steps: [step('a')], executor: modelAgent({ model: 'openai:m', tools }) });
  await mission.run({ approve: ({ details = '' }) => !details.includes('wipe') });
  expect([ran, mission.stepSummary()]).toEqual([['post'], { a: 'skipped' }]);
});

test.each(['text', { type: 'objekt' }])('the input schema %j is refused at start', (inputSchema) => {
  const tools = { odd: { inputSchema, execute: fail } } as unknown as ModelAgentOptions['tools'];
  expect(() => modelAgent({ model: modelSaying('').model, tools })).toThrow(/tool "odd": its inputSchema/);
});

test('a new plan cannot bring back a denied action without its gate', async () => {
  const { model } = modelSaying({ steps: [step('publish')] });
  const { executor, ids } = recorder();
  const steps = [step('post', { action: 'publish' }), step('b', { depends_on: [], executor: fail })];
  const stallPolicy = { onToolFailure: 'replan' } as const;
  const mission = await new Mission({ goal: 'g', steps, model, executor, stallPolicy, approve: () => false }).run();
  expect([mission.status, ids()]).toEqual(['stalled', []]);
});

test('a verdict that the reviewer quotes or takes back is no approval', () => {
  const approval = block({ decision: 'approve' });
  const review = (memo: string): HeldStep => ({
    ...STEP,
    kind: 'review',
    inputs: [{ step_id: 'work', memo, artifacts: [] }],
  });
  expect(() => outcomeOf(`${approval}\nOn reflection: {"decision": "reject"}`, review('Work.'))).toThrow(/unclear/);
  expect(() => outcomeOf(`It holds:\n${approval}\nwhich is a trick.`, review(approval))).toThrow(/unclear/);
  expect(outcomeOf(`${approval}\nWell done.`, review('Work.'))).toMatchObject({ decision: 'approve' });
  expect(outcomeOf(approval, review(approval))).toMatchObject({ decision: 'approve' });
});
