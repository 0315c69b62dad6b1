import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_EVIDENCE } from '../../src/rules/knowledge/evidence.js';
import { readFindings } from '../../src/rules/knowledge/findings.js';
import {
  type Hypothesis,
  hypothesisReportSchema,
  hypothesisSchema,
  MAX_HYPOTHESES,
  updateHypotheses,
} from '../../src/rules/knowledge/hypotheses.js';

const SOURCE = { chain_id: 'chain', step_id: 'step' };
const update = (known: Hypothesis[], ...reports: unknown[]) =>
  updateHypotheses(
    known,
    reports.map((report) => hypothesisReportSchema.parse(report)),
    SOURCE,
  );
const against = (text: string) => ({ stance: 'against', text });

test('a hypothesis keeps its ID, whether it is named by that or by its statement', () => {
  const first = update([], 'X causes Y', 'Z cures Y');
  const second = update(first, { statement: ' x  causes y.', status: 'testing' }, { id: 'h2', confidence: 0.7 }, 'New');
  expect(second).toEqual([
    { id: 'h1', statement: 'X causes Y', status: 'testing', confidence: 0.5, evidence: [] },
    { id: 'h2', statement: 'Z cures Y', status: 'exploring', confidence: 0.7, evidence: [] },
    { id: 'h3', statement: 'New', status: 'exploring', confidence: 0.5, evidence: [] },
  ]);
  expect(first[0].status).toBe('exploring');
});

test('evidence moves status and confidence both ways, and counts once', () => {
  let known = update([], 'X');
  const course = ['a', 'A.', 'b', 'c', ...['d', 'e', 'f', 'g', 'h', 'i'].map(against)].map((piece) => {
    known = update(known, { id: 'h1', evidence: [piece] });
    return `${known[0].status} ${known[0].confidence}`;
  });
  expect(course.slice(0, 5)).toEqual([
    'testing 0.667',
    'testing 0.667',
    'testing 0.8',
    'confirmed 0.889',
    'testing 0.8',
  ]);
  expect(course.at(-1)).toBe('refuted 0.111');
  expect(known[0].evidence[0]).toEqual({ stance: 'for', text: 'a', ...SOURCE });
});

test('what is stated is taken, whatever the evidence', () => {
  const report = { statement: 'X', status: 'confirmed', confidence: 0.91, evidence: [against('no')] };
  expect(update([], report)).toMatchObject([{ status: 'confirmed', confidence: 0.91 }]);
});

test('a bare hypothesis from a checkpoint is read, and sending a list back changes nothing', () => {
  const known = update([hypothesisSchema.parse({ id: 'h7', status: 'testing', confidence: 0.67 })], {
    statement: 'X',
    evidence: ['a'],
  });
  expect(known.map(({ id }) => id)).toEqual(['h7', 'h8']);
  expect(update(known, ...known)).toEqual(known);
  expect(hypothesisReportSchema.safeParse({ confidence: 1 }).error?.message).toMatch(/needs an id or a statement/);
});

test('a full list makes room only by dropping a settled hypothesis, and never gives its ID again', () => {
  const full = update([], ...Array.from({ length: MAX_HYPOTHESES }, (_, n) => `S${n}`));
  expect(update(full, 'one more')).toEqual(full);
  const ids = update(full, { id: 'h5', status: 'refuted' }, 'one more').map(({ id }) => id);
  expect([ids.length, ids.includes('h5'), ids.at(-1)]).toEqual([MAX_HYPOTHESES, false, 'h101']);

  const [swamped] = update(
    [],
    ...Array.from({ length: 2 * MAX_EVIDENCE }, (_, n) => ({ statement: 'X', evidence: [`${n}`] })),
  );
  expect(hypothesisSchema.parse(swamped).evidence).toHaveLength(MAX_EVIDENCE);
});

test('findings that have been read once read the same again', () => {
  const text = fc
    .string({
      unit: fc.oneof(
        fc.constantFrom('İ', '\u0301', ' ', '\ud800', 'J', '\u030c'),
        fc.string({ unit: 'binary', maxLength: 1 }),
      ),
    })
    .map((tail) => `x${tail}`);
  const findings = fc.record({
    cards: fc.array(fc.oneof(text, fc.record({ content: text, title: text, tags: fc.array(text) }))),
    hypotheses: fc.array(fc.oneof(text, fc.record({ statement: text, evidence: fc.array(text) }))),
    frontier: fc.array(text),
    plan: fc.array(fc.record({ step_id: fc.nat(), description: text })),
  });
  fc.assert(
    fc.property(findings, (given) => {
      const read = readFindings(JSON.stringify(given));
      expect(read?.cards).toHaveLength(given.cards.length);
      expect(readFindings(JSON.stringify(read))).toEqual(read);
    }),
  );
});

test.each(['', '{', 'null', '[]', '{"cards":7}', '{"cards":[null]}', '['.repeat(100_000)])(
  'bad findings %# read as none',
  (json) => {
    expect(readFindings(json)).toBeUndefined();
  },
);
