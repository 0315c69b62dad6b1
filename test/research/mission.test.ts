import { describe, expect, test } from 'vitest';
import { promptOf } from '../../src/agents/prompt.js';
import type { HeldStep, WorkHandler } from '../../src/index.js';
import type { ReportData } from '../../src/research/report/report.js';
import { DAY } from '../support/missions.js';
import { stepOf } from '../support/sim.js';
import { fakeJudge, judgedBy } from './fake-judge.js';
import { paper, RAISES, researchLab, TIMING } from './mission-lab.js';

const CLAIM = 'Coffee increases blood pressure in adults.';
const DENIES = paper(3, 'In our trial, coffee did not increase blood pressure in adults.');
const BOTH = { researchPolicy: { sources: ['crossref', 'arxiv'] } };
const PREPRINT = paper(4, 'Decaffeinated coffee leaves blood pressure unchanged.', {
  id: 'arxiv:2401.00004',
  doi: undefined,
  sources: ['arxiv'],
});

const newIn = ({ data }: { data: ReportData }) => data.findings.flatMap(({ isNew, content }) => (isNew ? content : []));

describe('with a limit on cost', () => {
  test('stages that call no writer report that they are free, so the mission runs to its end', async () => {
    const lab = await researchLab([RAISES, TIMING]);
    expect(await lab.over(await lab.research({ template: 'literature_review', budget: { maxCost: 1 } }))).toMatchObject(
      {
        reason: expect.stringContaining('goal is met'),
        limits: { cost: { left: 1, unreported: 0 } },
      },
    );
  });

  test('a writer that reports no cost makes the mission ask', async () => {
    const lab = await researchLab([RAISES], { writer: () => 'No cards.' });
    const id = await lab.research({ budget: { maxCost: 1 } });
    await lab.once(id, ({ waiting }) => waiting?.detail.includes('paused because 3 attempts reported no cost'));
  });

  test('what a writer used counts even if its answer cannot be read', async () => {
    const lab = await researchLab([RAISES], { writer: () => ({ frontier: [''], cost: 0.25 }) });
    await lab.once(await lab.research({ budget: { maxCost: 1 } }), ({ spent }) => spent.cost > 0);
  });
});

describe('templates', () => {
  test('literature_review quotes what bears on the goal, twice reviewed, and ends when nothing is new', async () => {
    const retracted = paper(8, 'Coffee cures high blood pressure.', { retracted: true });
    const lab = await researchLab([RAISES, TIMING, retracted, paper(9, 'Penguins huddle to keep their eggs warm.')]);
    const id = await lab.research({ template: 'literature_review' });
    expect(await lab.over(id)).toMatchObject({ reason: expect.stringContaining('goal is met'), knowledgeCards: 2 });

    const first = await lab.report(id, 1);
    expect(newIn(first)).toEqual([CLAIM, 'Blood pressure peaks an hour after coffee is drunk.']);
    const [{ author, verdicts = [] } = {}] = first.data.reviews;
    expect(new Set([author?.name, ...verdicts.map(({ reviewer }) => reviewer?.name)])).toEqual(
      new Set(['ana', 'ben', 'cy']),
    );
    expect(first.markdown).toContain(`1. “${CLAIM}” [1, verified]`);
    expect(first.markdown).toContain('This report is extractive');
    expect(first.markdown).toContain('Retracted, and not used: Paper 8');
    expect(first.markdown).toContain('- coffee affect blood pressure (from the goal)');
    expect((await lab.report(id)).markdown).toContain('No new findings, and no new records.');
    expect(new Set(lab.library.searches.map(({ source }) => source))).toEqual(new Set(['crossref']));
  });

  test('literature_review_continuous goes on, adds no duplicate, and flags a later conflict', async () => {
    const lab = await researchLab([RAISES], { meaning: judgedBy(fakeJudge()) });
    const id = await lab.research();
    await lab.after(id, 2);
    lab.library.papers.push(paper(5, CLAIM), DENIES);
    const third = await lab.after(id, 3);
    expect(third.data.mission.status).toBe('running');
    expect(newIn(third)).toEqual([DENIES.abstract]);
    expect(third.data.findings.map(({ contested }) => contested)).toEqual([true, true]);
    expect(third.markdown).toContain('both cannot be true');
    expect((await lab.report(id, 2)).data).toMatchObject({ findings: [{ isNew: false }], contradictions: [] });

    await lab.run(lab.client.completeMission(id));
    const from = (await lab.run(lab.client.listCheckpoints(id))).at(-1);
    const sequel = await lab.after(await lab.research({ from, maxCycles: 1 }), 1);
    expect(newIn(sequel)).toEqual([]);
    expect(sequel.data.findings).toHaveLength(2);
  });

  test('research_monitor leaves out what is old', async () => {
    const lab = await researchLab([
      { ...RAISES, date: '2001-01-01' },
      { ...TIMING, date: '2999-01-01' },
    ]);
    const id = await lab.research({ template: 'research_monitor', maxCycles: 1 });
    expect(newIn(await lab.after(id, 1))).toEqual([expect.stringContaining('peaks')]);
    expect(lab.library.searches[0]?.since).toBe((await lab.mission(id)).createdAt - 30 * DAY);
  });

  test('hypothesis_swarm moves hypotheses, searches for the open ones, and ends when all are settled', async () => {
    const places = ['Norway', 'Chile', 'Kenya'];
    const lab = await researchLab(
      places.map((place, at) => paper(at, `Coffee raised blood pressure in ${place}.`, { authors: [place] })),
      { meaning: judgedBy(fakeJudge()) },
    );
    const hypotheses = ['Coffee increases blood pressure', 'Green tea improves sleep'];
    const id = await lab.research({ template: 'hypothesis_swarm', hypotheses });
    const first = await lab.after(id, 1);
    expect(first.data.hypotheses).toMatchObject([{ status: 'confirmed', confidence: 0.889 }, { status: 'exploring' }]);
    expect(first.markdown).toContain('Coffee raised blood pressure in Norway.');

    lab.library.papers.push(
      ...places.map((place, at) =>
        paper(10 + at, `In ${place}, green tea did not improve sleep.`, { authors: [place] }),
      ),
    );
    const second = await lab.after(id, 2);
    expect(second.data.search?.queries.slice(1)).toEqual([{ query: 'green tea sleep', from: 'hypothesis h2' }]);
    expect(second.data.hypotheses[1]).toMatchObject({ status: 'refuted', before: { status: 'exploring' } });
    expect(
      second.data.reviews.filter(({ cycle }) => cycle === 2).map(({ step_id, findings }) => [step_id, findings]),
    ).toEqual([
      ['extract', 0],
      ['challenge', 3],
    ]);
    expect((await lab.over(id)).reason).toContain('goal is met');
  });

  test("a policy's own queries are used, the frontier adds one, and what it turns off is not done", async () => {
    const lab = await researchLab(
      [1, 2].map((number) => paper(number, `Coffee alters blood pressure by arterial stiffness, in group ${number}.`)),
    );
    const researchPolicy = {
      sources: ['crossref'],
      queries: ['caffeine'],
      dualReview: false,
      scanContradictions: false,
    };
    const { data } = await lab.after(await lab.research({ researchPolicy }), 2);
    expect(data.search?.queries.map(({ query }) => query)).toEqual(['caffeine', 'caffeine arterial stiffness']);
    expect(data.steps.map(({ step_id }) => step_id)).toEqual(['gather', 'extract', 'first_review', 'digest']);
  });
});

describe('gathering', () => {
  test('a source that is down is reported, holds back the goal, and is caught up with later', async () => {
    const lab = await researchLab([RAISES, { ...PREPRINT, date: '2001-01-01' }]);
    lab.library.down.add('arxiv');
    const id = await lab.research({ template: 'literature_review', ...BOTH });
    const second = await lab.after(id, 2);
    expect(second.markdown).toContain('- arxiv: down. It answered 503.');
    expect(second.data).toMatchObject({ mission: { status: 'running' }, findings: [{ content: CLAIM }] });
    const { since = 0 } = lab.library.searches.findLast(({ source }) => source === 'crossref') ?? {};
    expect(Math.round((Date.now() - since) / DAY)).toBe(14);

    lab.library.down.clear();
    expect(newIn(await lab.after(id, 3))).toEqual([PREPRINT.abstract]);
  });

  test('with every source down the cycle waits, and goes on when one is back', async () => {
    const lab = await researchLab([RAISES]);
    lab.library.down.add('arxiv').add('crossref');
    const id = await lab.research({ maxCycles: 1, ...BOTH });
    await lab.once(id, ({ cycles }) => cycles.length);
    await lab.when(`${id}.1`, (chain) => stepOf(chain, 'gather').waiting?.reason === 'backoff');
    const { markdown } = await lab.report(id);
    expect(markdown).toMatch(/Every\s+source\s+is\s+down/);
    expect(markdown).not.toContain('No new findings');
    lab.library.down.delete('crossref');
    expect(newIn(await lab.after(id, 1))).toEqual([CLAIM]);
  });

  test('a backlog is read over several cycles, each record once, and news does not wait for it', async () => {
    const lab = await researchLab(
      Array.from({ length: 60 }, (_, at) => paper(100 + at, 'Off the point.', { date: '2001-01-01' })),
    );
    const id = await lab.research({ template: 'literature_review' });
    expect((await lab.after(id, 1)).markdown).toContain('25 new records, and more for the next cycle');
    lab.library.papers.push(RAISES);
    expect(newIn(await lab.after(id, 2))).toEqual([CLAIM]);
    const { cycles } = await lab.over(id);
    const read: string[] = [];
    for (const { cycle } of cycles)
      read.push(...((await lab.report(id, cycle)).data.search?.records.map((one) => one.id) ?? []));
    expect(read.sort()).toEqual(lab.library.papers.map((one) => one.id).sort());
  });

  test('the records of a cycle that failed are gathered again', async () => {
    const instead = ({ stage, cycle }: HeldStep) =>
      stage === 'extract' && cycle === 1 ? { status: 'failed' as const } : undefined;
    const lab = await researchLab([{ ...RAISES, date: '2001-01-01' }], { instead });
    expect(newIn(await lab.after(await lab.research({ policy: 'autonomous' }), 2))).toEqual([CLAIM]);
  });
});

describe('an agent that invents', () => {
  test.each([
    ['a DOI', { content: CLAIM, citations: [{ id: '10.1000/invented' }] }, 'was not found'],
    [
      'a DOI in its text',
      { content: 'So says doi:10.1000/invented.', citations: [{ id: RAISES.id }] },
      'was not found',
    ],
    [
      'a quotation',
      { content: CLAIM, citations: [{ id: RAISES.id, quote: 'Coffee cures everything.' }] },
      'is not in it',
    ],
  ])('%s gets nothing into the pool, though every reviewer approves', async (_, card, why) => {
    const instead = ({ stage }: HeldStep) => {
      if (stage === 'review') return { decision: 'approve' as const };
      return stage === 'extract' ? { cards: [card], hypotheses: ['Coffee cures everything'] } : undefined;
    };
    const lab = await researchLab([RAISES], { instead });
    const id = await lab.research({ policy: 'autonomous', maxCycles: 1 });
    expect(await lab.over(id)).toMatchObject({ status: 'failed', knowledgeCards: 0, hypotheses: [] });
    expect(await lab.run(lab.client.searchCards())).toEqual([]);
    expect(stepOf(await lab.get(`${id}.1`), 'extract').history[0]?.detail).toContain(why);
    expect((await lab.report(id)).markdown).toContain('sent back 3 times');
  });

  test('a DOI in a lead is sent back too, though it reports no card', async () => {
    const instead = ({ stage }: HeldStep) =>
      stage === 'extract' ? { frontier: ['Read doi:10.1000/invented.'] } : undefined;
    const lab = await researchLab([RAISES], { instead });
    expect(await lab.over(await lab.research({ policy: 'autonomous', maxCycles: 1 }))).toMatchObject({
      status: 'failed',
      frontier: [],
    });
  });
});

describe('a writer', () => {
  const written = (content: string, { id }: { id: string }, quote: string) => ({ content, citations: [{ id, quote }] });
  const UP = written('Adults who drink it run higher readings.', RAISES, CLAIM);
  const FLAT = written('One trial saw no change in the readings of adults.', DENIES, DENIES.abstract);

  test('writes, reviews and judges contradictions, under the same checks', async () => {
    const steps: HeldStep[] = [];
    const writer: WorkHandler = (step) => {
      steps.push(step);
      if (step.stage === 'review') return { decision: 'approve', feedback: 'It follows.' };
      if (step.stage === 'scan') return 'CONFLICT 1: They disagree on adults.';
      if (step.attempt === 1) return { cards: [written('It cures.', RAISES, 'Coffee cures everything.')] };
      const hypotheses = [{ id: 'h1', status: 'confirmed' as const, evidence: [`Readings rose (${RAISES.id})`] }];
      return { cards: [UP, FLAT, { ...UP, content: 'The same again.' }], hypotheses, goalMet: true, cost: 0.25 };
    };
    const long = paper(7, `${'Nothing of note was seen here. '.repeat(4_000)}Coffee lifts blood pressure briefly.`);
    const lab = await researchLab([RAISES, DENIES, long], { writer });
    const id = await lab.research({ template: 'literature_review', hypotheses: ['Coffee matters'] });
    await lab.after(id, 1);
    expect(await lab.mission(id)).toMatchObject({
      status: 'running',
      spent: { cost: 0.25 },
      hypotheses: [{ status: 'testing' }],
    });

    const { markdown, data } = await lab.report(id);
    expect(data.findings.map(({ content }) => content)).toEqual([UP.content, FLAT.content]);
    expect(data.contradictions).toMatchObject([{ verdict: 'judged', reason: 'They disagree on adults.' }]);
    expect(markdown).toContain(`   - “${CLAIM}” [1]`);
    expect(markdown).toContain('It follows.');
    expect(markdown).not.toContain('extractive');

    expect(steps.map(({ stage }) => stage)).toEqual(['extract', 'extract', 'review', 'review', 'scan']);
    const retry = steps[1] as HeldStep;
    for (const text of [promptOf(retry), JSON.stringify(retry)]) {
      for (const part of [CLAIM, 'lifts blood pressure briefly', 'its exact words', 'is not in it'])
        expect(text).toContain(part);
      expect(text.length).toBeLessThan(70_000);
    }
  });

  test("cannot approve what fails the reviewer's own check", async () => {
    const reviewed: unknown[] = [];
    const writer: WorkHandler = ({ stage, inputs }) => {
      if (stage !== 'review') return 'NO CONFLICTS';
      reviewed.push(inputs.at(-1)?.findings?.cards?.length);
      return { decision: 'approve' };
    };
    const instead = ({ stage, attempt }: HeldStep) =>
      stage === 'extract' ? { cards: attempt === 1 ? [UP, UP] : [UP] } : undefined;
    const lab = await researchLab([RAISES], { writer, instead });
    const { data } = await lab.after(await lab.research({ maxCycles: 1 }), 1);
    expect(data).toMatchObject({ findings: [{ content: UP.content }], reviews: [{ sentBack: 1 }] });
    expect(reviewed).toEqual([1, 1]);
  });
});
