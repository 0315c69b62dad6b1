import { expect, test } from 'vitest';
import { elapsed } from '../../src/cli/terminal/text.js';
import { reputationText } from '../../src/views/confidence-text.js';
import { lengthText, relativeText } from '../../src/views/time-text.js';
import { faultsIn } from '../../web/ui/form-faults.js';

test.each([
  [7_199_000, 'in 1 h 59 min'],
  [7_200_000, 'in 2 h'],
  [172_799_000, 'in 1 d 23 h'],
  [119_000, 'in 1 min 59 s'],
  [5_000, 'in 5 s'],
  [1, 'in 1 s'],
  [0, 'just now'],
  [-5_400, '5 s ago'],
  [-7_199_000, '1 h 59 min ago'],
])('%i ms from now is "%s", until the moment that it says', (aheadMs, text) => {
  const { holdsMs, ...shown } = relativeText(aheadMs);
  expect(shown).toEqual({ text });
  expect(relativeText(aheadMs - holdsMs + 1).text).toBe(text);
  expect(relativeText(aheadMs - holdsMs).text).not.toBe(text);
});

test('no length of time or score is rounded to nothing, or up to a bound that it has not reached', () => {
  expect([0.4, 40, 2_590, 59_999, 3_599_999].map(lengthText)).toEqual([
    '1 ms',
    '40 ms',
    '2.5 s',
    '59 s',
    '59 min 59 s',
  ]);
  expect(elapsed(59_990)).toBe('59.9s');
  expect([0, 0.001, 0.5, 0.996, 1].map(reputationText)).toEqual(['0.00', '0.01', '0.50', '0.99', '1.00']);
});

test("an error is divided among a form's fields, and quoted text is left as it is", () => {
  const labels = new Map(Object.entries({ name: 'Name', team: 'Team', maxCycles: 'Max cycles' }));
  const message = 'name: "a; team: maxCycles" is taken; try another; team.1: is no DID; other: raise its maxCycles.';
  expect(faultsIn(message, labels)).toEqual({
    ofFields: new Map([
      ['Name', 'Name: "a; team: maxCycles" is taken; try another.'],
      ['Team', 'Team: is no DID.'],
    ]),
    rest: 'other: raise its “Max cycles”.',
  });
});
