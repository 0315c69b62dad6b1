import { expect, test } from 'vitest';
import { holdsPlan, readPlan, readReflection } from '../../src/agents/planning/read-plan.js';
import { block, fence, mark } from './support.js';

const REQUEST = { goal: 'g', agents: [], allowSelfReview: true, actions: [] };
const stepsOf = (...ids: string[]) => ids.map((step_id) => ({ step_id, description: 'Do it' }));
const [DRAFT, PLAN] = [{ steps: stepsOf('draft') }, { steps: stepsOf('a') }];
const MET = block({ goalMet: true, reason: 'Found' });

test.each([
  `${block(DRAFT)}\n</think>\n${JSON.stringify(PLAN)}`,
  `${block(PLAN)}\n<thinking>${block(DRAFT)}</thinking>`,
  `${mark(PLAN)}\nI weighed\n${block(DRAFT)}`,
  '{\x1b[34m"steps"\x1b[0m: [{"step_id": "a", "description": "Do\nit"}]}',
  "{steps: [{step_id: 'a', description: 'Do it', action: None},]}",
  `Here:\n${block(PLAN.steps)}`,
])('a plan is read from %j', (text) => {
  expect(holdsPlan(text)).toBe(true);
  expect(readPlan(text, REQUEST).steps).toMatchObject([{ step_id: 'a' }]);
});

test.each([
  [/no JSON object/, `<think>${block(DRAFT)}</think>It cannot be done.`],
  [/breaks off/, `${block(DRAFT)}\nBetter:\n\`\`\`json\n{"ste`],
  [/breaks off/, JSON.stringify(stepsOf('a', 'b')).slice(0, -1)],
  [/breaks off/, '[{"step_id": "a", "description": "d", "depends_on": []}, {"step_id"'],
  [/left out/, fence('{"steps": [{"step_id": "a", "description": "d"}, ...]}')],
  [/failure: No access/, `${block(DRAFT)}\n{"status": "failed", "memo": "No access"}`],
])('a plan is refused with %s', (why, text) => expect(() => readPlan(text, REQUEST)).toThrow(why));

test.each([
  [/no JSON object/, `${MET}\n</think>\nNot yet.`, ''],
  [/take it back/, `${MET}\nBut half is missing.`, ''],
  [/twice/, '{"goalMet": false, "reason": "No", "goalMet": true}', ''],
  [/quotation/, `The step ends so.\n${MET}`, MET],
])('a goal is not met with %s', (why, text, memo) => {
  const steps = [{ step_id: 'a', description: 'd', kind: 'task', status: 'completed', memo }] as const;
  expect(() => readReflection(text, { ...REQUEST, cycle: 1, firstPlan: [], steps })).toThrow(why);
});
