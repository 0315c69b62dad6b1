/** A planner may fan out and branch, and what it writes is checked inside groups too. */
import { expect, test } from 'vitest';
import { planPrompt, reflectionPrompt } from '../../src/agents/planning/prompts.js';
import { holdsPlan, readPlan, readReflection } from '../../src/agents/planning/read-plan.js';
import { vetProposal } from '../../src/rules/mission/proposal.js';
import { block, serveModel, startNode } from '../models/server.js';

const agents = [{ capabilities: ['gpu', 'run:test'] }, { capabilities: [] }, { capabilities: ['run-only', 'run:x'] }];
const REQUEST = { goal: 'g', agents, allowSelfReview: false, actions: ['publish'] };
const step = (step_id: string, fields: object = {}) => ({ step_id, description: 'Do it', ...fields });
const review = (id: string, fields = {}) => step(id, { kind: 'review', depends_on: ['a'], ...fields });
const group = (...steps: object[]) => ({ step_id: 'g', for_each: [1, null], steps });
const read = (...steps: object[]) => readPlan(block({ steps }), REQUEST).steps;

test.each([
  [/leave out run/, group(step('a', { run: 'test' }))],
  [/leave out uses/, group({ step_id: 'a', uses: './secret.yaml' })],
  [/leave out wait_for/, group({ step_id: 'a', wait_for: 'go' })],
  [/leave out expands/, step('a', { expands: true })],
  [/leave out min_reputation/, group(step('a', { requirements: { min_reputation: 0.9 } }))],
  [/repeat.max is limited/, step('a', { repeat: { until: 'true', max: 500 } })],
  [/limited to 200 steps/, group(...Array.from({ length: 200 }, (_, at) => step(`s${at}`)))],
  [/no agent has all of \["run:test"\]/, group(step('a', { requirements: { capabilities: ['run:test'] } }))],
  [/need 3 different agents/, group(step('a'), review('r'), review('s'))],
  [/"publish_it": set its "action"/, group(step('publish_it'))],
  [/one of its steps to exactly "publish"/, { ...group(step('a')), description: 'Publish each' }],
  [/does not depend on "a"/, group(step('a'), step('b', { when: 'steps.a.output == 1' }))],
])('a plan is refused with %s', (fault, one) => expect(() => read(one)).toThrow(fault));

test('a null is dropped from a step, and kept in its data', () => {
  const output = { properties: { a: { const: null } } };
  const [{ for_each, steps }] = read({ ...group(step('a', { action: null, output })), for_each: [{ a: null }] });
  expect([for_each, steps[0].output, 'action' in steps[0]]).toEqual([[{ a: null }], output, false]);
});

test('a group in a bare list is not taken for the plan', () => {
  const list = `[\n{"step_id": "a", "description": "d"},\n{"step_id": "g", "steps":\n[{"step_id": "b", "description": "d"}]}\n]`;
  expect(readPlan(list, REQUEST).steps.map(({ step_id }) => step_id)).toEqual(['a', 'g']);
});

test('control flow is neither taught nor taken where it could not run', () => {
  const plain = { ...REQUEST, isPlain: true };
  const later = { ...REQUEST, cycle: 1, firstPlan: read(step('a')), steps: [] };
  const prompts = [
    planPrompt(REQUEST, undefined, 1e5),
    planPrompt(plain, undefined, 1e5),
    reflectionPrompt(later, undefined, 1e5),
    reflectionPrompt({ ...later, isPlain: true }, undefined, 1e5),
  ];
  expect(prompts.map((prompt) => prompt.includes('for_each'))).toEqual([true, false, true, false]);
  expect(holdsPlan(prompts[0])).toBe(false);
  expect(() => readPlan(block({ steps: [group(step('a'))] }), plain)).toThrow(/leave out for_each, steps/);
});

test('a later cycle keeps the reviews and actions inside the groups of the first', () => {
  const next = (firstPlan, ...steps: object[]) =>
    readReflection(block({ goalMet: false, reason: 'More', steps }), { ...REQUEST, cycle: 1, firstPlan, steps: [] });
  const reviewed = read(group(step('a'), review('r')));
  expect(next(reviewed, group(step('a'), review('s'))).steps).toHaveLength(1);
  expect(() => next(reviewed, group(step('a')))).toThrow(/fewer reviews/);
  expect(() => next(reviewed, group(step('a'), review('r', { when: 'false' })))).toThrow(/fewer reviews/);

  const gated = read(group(step('a', { action: 'publish' })));
  const { steps } = next(gated, group(step('a')));
  expect(vetProposal(steps, gated)).toMatchObject({ plan: [{ steps: [{ action: 'publish' }] }] });
});

test('a model mends an expression, and its plan fans out and branches', async () => {
  const planWith = (field: string) =>
    block({
      steps: [
        step('list', { output: { type: 'array', maxItems: 5, items: { type: 'string' } } }),
        step('fix', { depends_on: ['list'], for_each: `steps.list.${field}` }),
        step('page', { depends_on: ['list'], when: 'size(steps.list.output) > 2' }),
      ],
    });
  const { model } = await serveModel(({ prompt }) =>
    planWith(prompt.includes('Why it was refused') ? 'output' : 'ouptut'),
  );
  const node = await startNode({ model });
  node.work(({ step_id }) => (step_id === 'list' ? { output: ['a', 'b'] } : 'Fixed.'));
  const { steps } = await node.waitForChain((await node.summon({ goal: 'Fix them' })).chain_id);
  expect(steps.map(({ step_id, status }) => `${step_id} ${status}`)).toEqual([
    'list completed',
    'fix completed',
    'fix[0] completed',
    'fix[1] completed',
    'page skipped',
  ]);
});
