import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Recheck } from '../../src/rules/knowledge/citations.js';
import { type Evidence, MAX_EVIDENCE } from '../../src/rules/knowledge/evidence.js';
import {
  type Hypothesis,
  hypothesisReportSchema,
  reweighed,
  updateHypotheses,
} from '../../src/rules/knowledge/hypotheses.js';

const from = (source: string, more: Partial<Evidence> = {}): Evidence => ({
  stance: 'for',
  text: `Seen in ${source}`,
  source,
  ...more,
});
const after = (before: Hypothesis | undefined, report: object): Hypothesis =>
  updateHypotheses(before ? [before] : [], [hypothesisReportSchema.parse({ id: 'h1', ...report })])[0] as Hypothesis;
const start = (evidence: Evidence[]): Hypothesis => after(undefined, { statement: 'Kelp slows tides', evidence });
const gone = (id: string): Recheck => ({ id, standing: 'retracted' });

test('a study counts once on each side, for as long as any report of it stands', () => {
  const twice = start([from('a', { study: 'trial' }), from('b', { study: 'trial' })]);
  expect(twice.confidence).toBe(0.667);
  expect(reweighed(twice, [gone('a')]).confidence).toBe(0.667);
  expect(reweighed(twice, [gone('a'), gone('b')])).toMatchObject({ status: 'exploring', confidence: 0.5 });
  expect(after(twice, { evidence: [from('c', { study: 'trial', stance: 'against' })] }).confidence).toBe(0.5);
});

test('one source counts once, whatever studies it is said to report', () => {
  expect(start(['x', 'y', 'z'].map((study) => from('a', { study, text: study }))).confidence).toBe(0.667);
});

test('withdrawing evidence gives what would have been had it never come, and restoring it undoes that', () => {
  const pieces = fc.array(fc.record({ isFor: fc.boolean(), isGone: fc.boolean() }), { maxLength: 20 });
  fc.assert(
    fc.property(pieces, fc.constantFrom(0.2, 0.5, 0.9), (drawn, confidence) => {
      const seeded = after(undefined, { statement: 'Kelp slows tides', confidence });
      const evidence = drawn.map(({ isFor }, at) => from(`s${at}`, { stance: isFor ? 'for' : 'against' }));
      const oneByOne = (some: Evidence[]) => some.reduce((known, one) => after(known, { evidence: [one] }), seeded);
      const ids = drawn.flatMap(({ isGone }, at) => (isGone ? `s${at}` : []));
      const less = reweighed(oneByOne(evidence), ids.map(gone));
      const never = oneByOne(evidence.filter((_, at) => !drawn[at]?.isGone));
      expect([less.status, less.confidence]).toEqual([never.status, never.confidence]);
      const back = ids.map((id): Recheck => ({ id, standing: 'stands' }));
      expect(reweighed(less, back)).toEqual(oneByOne(evidence));
    }),
  );
});

test('only the quotation that has gone is withdrawn, and a report cannot withdraw anything itself', () => {
  const known = start([from('a', { quote: 'one' })]);
  expect(reweighed(known, [{ id: 'a', quote: 'another', standing: 'changed' }])).toBe(known);
  expect(after(known, { evidence: [from('a', { quote: 'one', withdrawn: 'changed' })] })).toEqual(known);
});

test('evidence that names its source only in its text counts once, and is withdrawn with that source', () => {
  const old = start([{ stance: 'for', text: 'Kelp slowed the tide. (doi:10.1/ab)' }]);
  expect(after(old, { evidence: [from('doi:10.1/ab')] })).toEqual(old);
  expect(reweighed(old, [gone('doi:10.1/a')])).toBe(old);
  expect(reweighed(old, [gone('doi:10.1/ab')])).toMatchObject({ status: 'exploring', confidence: 0.5 });
});

test('new words drop what sources said of the old ones', () => {
  const reworded = after(start([from('a'), from('b'), from('c')]), { statement: 'Kelp speeds tides' });
  expect(reworded).toMatchObject({ status: 'exploring', confidence: 0.5, evidence: [] });
});

test('a full list forgets withdrawn evidence before any that counts', () => {
  const full = start(Array.from({ length: MAX_EVIDENCE }, (_, at) => from(`s${at}`)));
  const { evidence } = after(reweighed(full, [gone('s7')]), { evidence: [from('new')] });
  expect(evidence.map(({ source }) => source)).toEqual([
    ...full.evidence.flatMap(({ source }) => (source === 's7' ? [] : source)),
    'new',
  ]);
});
