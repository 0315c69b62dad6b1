import { expect, test } from 'vitest';
import { readStoredSteps } from '../src/rules/chain/chain-step.js';

const within = (depth: number, step: object): object =>
  depth === 0 ? step : { step_id: 'group', steps: [within(depth - 1, step)] };

function innermost(depth: number, step: object) {
  let steps = readStoredSteps(JSON.stringify([within(depth, step)]));
  for (let level = 0; level < depth; level++) steps = steps?.[0]?.steps;
  return steps?.[0];
}

test.each([0, 1, 40])('a stored step within %i groups is read like any other', (depth) => {
  const defaults = { step_id: 'a', description: '', kind: 'task', depends_on: [] };
  expect(innermost(depth, { step_id: 'a' })).toEqual(defaults);
  expect(innermost(depth, { step_id: 'a', kind: 'later', novel: 1 })).toEqual({ ...defaults, kind: 'later' });
  for (const fault of [{ depends_on: 7 }, { steps: [] }, { steps: null }])
    expect(readStoredSteps(JSON.stringify([within(depth, { step_id: 'a', ...fault })]))).toBeUndefined();
});
