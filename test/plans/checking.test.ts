import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkPlan } from '../../src/rules/chain/check-plan.js';
import { planStepsSchema } from '../../src/rules/chain/plan.js';
import { lab } from '../support/sim.js';
import { review, task } from './support.js';

const BUGS = { type: 'array', items: { type: 'object', required: ['id', 'severity'] } };
const list = task('list', [], { output: BUGS });
const group = (step_id: string, steps: unknown[], more = {}) => ({ step_id, steps, ...more });
const room = lab({ a: {} });

test.each([
  [
    'a mistyped step',
    [list, task('t', ['list'], { when: 'size(steps.lsit.output) > 0' })],
    /"t": when.*Did you mean "list"/,
  ],
  ['a mistyped parameter', [task('t', [], { when: 'params.limt > 0' })], /Did you mean "limit"/],
  [
    'a mistyped field of an item',
    [list, task('t', ['list'], { for_each: 'steps.list.output', when: "item.sevrity == 'high'" })],
    /Did you mean "severity"/,
  ],
  [
    'a step that it does not depend on',
    [list, task('t', [], { for_each: 'steps.list.output' })],
    /does not depend on "list"/,
  ],
  ['its own output', [task('t', [], { when: 'steps.t.output' })], /does not depend on "t"/],
  ['an item outside a fan-out', [task('t', [], { when: 'item > 0' })], /item/],
  ['a condition that is no truth value', [task('t', [], { when: 'params.limit' })], /"t": when/],
  ['a fault inside a group', [group('g', [task('t', [], { when: 'nope' })], { for_each: [1] })], /"g\/t": when/],
  ['an outer step that its group does not wait for', [list, group('g', [task('t', ['list'])])], /group's depends_on/],
  [
    'an outer step from a used plan',
    [list, group('g', [task('t', [], { when: 'steps.list.output == null' })], { depends_on: ['list'], params: {} })],
    /there is no step "list"/,
  ],
  ['a missing value for a used plan', [group('g', [task('t')], { params: { to: {} } })], /needs a value for "to"/],
  [
    'a value that a template does not take',
    [{ step_id: 'g', uses: 'bug_fix', with: { to: '1' } }],
    /no parameter "to"/,
  ],
  ['a mistyped template', [{ step_id: 'g', uses: 'bugfix' }], /Did you mean "bug_fix"/],
  ['a step with nothing to read', [{ step_id: 't' }], /description: is required/],
  ['max_parallel alone', [task('t', [], { max_parallel: 2 })], /goes with "for_each"/],
  ['an action on a group', [group('g', [task('t')], { action: 'deploy' })], /a group cannot have "action"/],
  ['a sleep that is no time', [{ step_id: 't', sleep: 'a while' }], /"a while" is not a time/],
  ['a sleep with retries', [{ step_id: 't', sleep: 5, max_retries: 1 }], /cannot have "max_retries"/],
  ['an ID that a child could get', [task('t', [], { for_each: [1] }), task('t[0]')], /a child of "t"/],
  ['IDs that grow too long', [group('g'.repeat(150), [task('t'.repeat(50))])], /limit of 200 characters/],
  ['a review of a wait', [{ step_id: 'w', wait_for: 'go' }, review('r', ['w'])], /none of its dependencies/],
  [
    "a review's condition on its subject",
    [list, review('r', ['list'], { when: 'steps.list.output == []' })],
    /may yet be revised/,
  ],
  [
    'a review of a fan-out and more',
    [list, task('f', [], { for_each: [1] }), review('r', ['list', 'f'])],
    /a review of their own/,
  ],
])('%s is refused', async (_, steps, message) => {
  const { summon } = await room;
  const refusal = summon(steps, { params: { limit: { type: 'integer', default: 1 } } });
  await expect(refusal).rejects.toMatchObject({ code: 'invalid_plan', message: expect.stringMatching(message) });
});

const { steps: anySteps } = fc.letrec((tie) => ({
  step: fc.record(
    {
      description: fc.constant('Do it.'),
      kind: fc.constantFrom('task', 'task', 'task', 'review'),
      depends_on: fc.subarray(['a', 'b', 'c'], { maxLength: 2 }),
      more: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(
          {},
          {},
          {},
          { for_each: [1] },
          { repeat: { until: 'true', max: 1 } },
          { expands: true },
          { sleep: 1 },
        ),
        fc.record({ steps: tie('steps') }),
      ),
    },
    { noNullPrototype: true },
  ),
  steps: fc.array(tie('step'), { minLength: 1, maxLength: 4 }).map((steps) =>
    steps.map(({ more, kind, depends_on, ...step }, at) => {
      const earlier = depends_on.filter((id) => id < 'abcd'[at]);
      const isReview = kind === 'review' && earlier.length > 0;
      return { ...step, step_id: 'abcd'[at], depends_on: earlier, ...(isReview ? { kind } : more) };
    }),
  ),
}));

// A leader relies on this when it checks the steps in a result, and a mission when it vets a proposal.
test('a stored plan passes the check unchanged', () => {
  const stored = (steps: unknown) => JSON.stringify(planStepsSchema.parse(checkPlan(planStepsSchema.parse(steps))));
  const property = fc.property(anySteps, (steps) => {
    let once = '';
    try {
      once = stored(steps);
    } catch (error) {
      expect(error).toMatchObject({ code: 'invalid_plan' });
    }
    fc.pre(once !== '');
    expect(stored(JSON.parse(once))).toBe(once);
  });
  fc.assert(property, { seed: 16, numRuns: 1_000 });
});
