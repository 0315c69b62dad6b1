/** The order of a mission's findings over its cycles, and whether they answer it, as the report shows them. */
import { expect, test } from 'vitest';
import type { MissionReport, WorkHandler } from '../../src/index.js';
import { paper, RAISES, researchLab } from './mission-lab.js';

const CLAIM = 'Coffee increases blood pressure in adults.';
const SALT = paper(5, 'Salt raises blood pressure in most adults.');

const contentsOf = ({ data }: MissionReport) => data.findings.map(({ content }) => content);

test("a later cycle's finding goes before the earlier ones only if it answers better", async () => {
  const lab = await researchLab([SALT]);
  const id = await lab.research();
  await lab.after(id, 1);
  lab.library.papers.push(RAISES);
  expect(contentsOf(await lab.after(id, 2))).toEqual([CLAIM, SALT.abstract]);
  const cuffs = paper(6, 'Cuffs measure the pressure of blood in an arm.');
  lab.library.papers.push(cuffs);
  await lab.after(id, 3);
  expect(contentsOf(await lab.after(id, 4))).toEqual([CLAIM, SALT.abstract, cuffs.abstract]);
  expect(contentsOf(await lab.report(id, 1))).toEqual([SALT.abstract]);
});

test("a writer's findings are put in order too", async () => {
  const cards = [
    { content: 'Forty adults took part.', citations: [{ id: RAISES.id, quote: 'We recruited forty adults.' }] },
    { content: 'Coffee lifts blood pressure.', citations: [{ id: RAISES.id, quote: CLAIM }] },
  ];
  const writer: WorkHandler = ({ stage }) => (stage === 'review' ? { decision: 'approve' } : { cards });
  const lab = await researchLab([RAISES], { writer });
  const researchPolicy = { sources: ['crossref'], scanContradictions: false };
  const report = await lab.after(await lab.research({ researchPolicy, maxCycles: 1 }), 1);
  expect(contentsOf(report)).toEqual(['Coffee lifts blood pressure.', 'Forty adults took part.']);
});

test('a question that the sources only touch on gets three passages and no answer, until one arrives', async () => {
  const near = (at: number) => paper(10 + at, `Salt raises blood pressure in cohort ${at}.`);
  const lab = await researchLab(Array.from({ length: 20 }, (_, at) => near(at)));
  const id = await lab.research({ goal: 'Does yoga raise blood pressure?' });
  const first = await lab.after(id, 1);
  expect(first.data.findings).toHaveLength(3);
  expect(first.data.answer?.kind).toBe('none');

  lab.library.papers.push(...Array.from({ length: 20 }, (_, at) => near(100 + at)));
  expect((await lab.after(id, 2)).data.findings).toHaveLength(3);
  const answer = paper(50, 'Yoga at dawn did not raise blood pressure in pilots.');
  lab.library.papers.push(answer);
  const third = await lab.after(id, 3);
  expect(contentsOf(third)[0]).toBe(answer.abstract);
  expect(third.data.answer).toMatchObject({ kind: 'found', finding: 1 });
});
