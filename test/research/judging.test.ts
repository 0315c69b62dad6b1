import { MockLanguageModelV3 } from 'ai/test';
import { describe, expect, test } from 'vitest';
import type { HeldStep, WorkHandler } from '../../src/index.js';
import { CONTRADICTIONS, JUDGING } from '../../src/research/agent/artifacts.js';
import { chooseMeaning } from '../../src/research/meaning/choose.js';
import type { Judge } from '../../src/research/meaning/judge.js';
import { modelJudge, TRIAL } from '../../src/research/meaning/model-judge.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import { stepOf } from '../support/sim.js';
import { fakeJudge, judgedBy } from './fake-judge.js';
import { paper, RAISES, researchLab } from './mission-lab.js';

const HYPOTHESIS = 'Coffee increases blood pressure';
const CLAIM = 'Coffee increases blood pressure in adults.';
const DENIES = paper(3, 'Coffee did not increase blood pressure in adults.');
const ONCE = { hypotheses: [HYPOTHESIS], maxCycles: 1 };

type Lab = Awaited<ReturnType<typeof researchLab>>;
const resultOf = async (lab: Lab, id: string, step: string) => stepOf(await lab.get(`${id}.1`), step).result;
const judgingOf = async (lab: Lab, id: string, step: string) =>
  lab.run(JUDGING.read(lab.client, await resultOf(lab, id, step)));

describe('with no judge', () => {
  test('a hypothesis stays open though the sources restate it, and the steps say why', async () => {
    const lab = await researchLab([RAISES, DENIES]);
    const id = await lab.research(ONCE);
    expect((await lab.over(id)).hypotheses).toMatchObject([{ status: 'exploring', confidence: 0.5, evidence: [] }]);
    for (const step of ['extract', 'scan']) {
      expect(await judgingOf(lab, id, step)).toEqual({});
      expect((await resultOf(lab, id, step))?.memo).toContain('society-node models pull');
    }
    expect((await lab.report(id)).data.contradictions).toEqual([]);
  });

  test('hypothesis_swarm neither goes on for ever nor says that its goal is met', async () => {
    const lab = await researchLab([RAISES]);
    const id = await lab.research({ template: 'hypothesis_swarm', hypotheses: [HYPOTHESIS], policy: 'autonomous' });
    expect(await lab.over(id)).toMatchObject({ status: 'failed', knowledgeCards: 1 });
    expect((await lab.report(id)).markdown).toMatch(/There\s+is\s+no\s+judge/);
  });
});

describe('a writer', () => {
  const writing =
    (hypothesis: object, asked: HeldStep[] = []): WorkHandler =>
    (step) => {
      if (step.stage === 'review') return { decision: 'approve' };
      asked.push(step);
      return { cards: [{ content: CLAIM, citations: [{ id: RAISES.id }] }], hypotheses: [{ id: 'h1', ...hypothesis }] };
    };

  test("cannot reword the user's hypothesis, and so take the judge's evidence for other words", async () => {
    const statement = 'Coffee is harmless';
    const lab = await researchLab([RAISES], { writer: writing({ statement }), meaning: judgedBy(fakeJudge()) });
    expect((await lab.over(await lab.research(ONCE))).hypotheses).toMatchObject([
      { id: 'h1', statement: HYPOTHESIS, confidence: 0.667 },
      { id: 'h2', statement, evidence: [] },
    ]);
  });

  test('with `judge: false` gives no verdict, reads nothing twice, and keeps no swarm going', async () => {
    const asked: HeldStep[] = [];
    const writer = writing({ evidence: [`Readings rose (${RAISES.id})`] }, asked);
    const lab = await researchLab([RAISES], {
      writer,
      meaning: await chooseMeaning({ judge: false, embedder: false }),
    });
    const spec = { template: 'hypothesis_swarm', hypotheses: [HYPOTHESIS], policy: 'autonomous' };
    expect(await lab.over(await lab.research(spec))).toMatchObject({
      status: 'failed',
      hypotheses: [{ status: 'exploring', evidence: [] }],
    });
    expect(asked.map(({ cycle, stage }) => `${cycle} ${stage}`)).toEqual(['1 extract', '1 challenge']);
  });
});

test('what release 0.1 found by wording is still reported, as no more than possible', async () => {
  const instead = ({ stage, chain_id }: HeldStep) => {
    if (stage === 'extract') {
      const cards = [RAISES, DENIES].map(({ id, abstract }) => ({ content: abstract, citations: [{ id }] }));
      return { cards, hypotheses: [{ id: 'h1', evidence: [`By wording alone: ${CLAIM} (${RAISES.id})`] }] };
    }
    if (stage !== 'scan') return undefined;
    return lab.client.searchCards({ chain_id }).then(async (cards) => {
      const [card = '', other = ''] = cards.map(({ id }) => id);
      await lab.client.linkCards(card, other, 'contradicts');
      return {
        artifacts: [CONTRADICTIONS.write([{ card, other, verdict: 'possible', reason: 'they use opposed terms' }])],
      };
    });
  };
  const lab: Lab = await researchLab([RAISES, DENIES], { instead });
  const { markdown } = await lab.after(await lab.research(ONCE), 1);
  expect(markdown).toContain('Possible contradiction: they use opposed terms');
  expect(markdown).toContain('possibly');
});

describe('a judge', () => {
  test('gives evidence on each side, each piece with its source and its card', async () => {
    const lab = await researchLab([RAISES, DENIES], { meaning: judgedBy(fakeJudge()) });
    const id = await lab.research({ ...ONCE, template: 'hypothesis_swarm' });
    const [{ evidence = [], confidence } = {}] = (await lab.over(id)).hypotheses;
    expect(confidence).toBe(0.5);
    expect(evidence).toMatchObject([
      { stance: 'for', source: RAISES.id, quote: CLAIM, judge: 'fake', strength: 0.99, step_id: 'extract' },
      { stance: 'against', source: DENIES.id, quote: DENIES.abstract, step_id: 'challenge' },
    ]);
    const cards = await lab.run(lab.client.searchCards({ mission: id }));
    expect(cards.map(({ citations }) => citations?.[0]?.quote).sort()).toEqual([DENIES.abstract, CLAIM]);
    expect((await lab.report(id)).data.contradictions).toMatchObject([{ verdict: 'judged' }]);
  });

  test('is asked a bounded number of times, and never about unrelated text', async () => {
    const similar = Array.from({ length: 24 }, (_, at) =>
      paper(at, `Coffee and blood pressure were logged in ward ${at}.`),
    );
    const asked: string[] = [];
    const judge: Judge = {
      name: 'undecided',
      judge: async (pairs) => pairs.map(({ passage }) => ({ stance: 'neither', strength: asked.push(passage) && 1 })),
    };
    const lab = await researchLab([paper(99, 'Penguins never fly south in winter.'), ...similar], {
      meaning: judgedBy(judge),
    });
    await lab.over(await lab.research(ONCE));
    expect(asked.length).toBeGreaterThan(0);
    expect(asked.length).toBeLessThanOrEqual(30);
    expect(asked.join()).not.toContain('Penguins');
  });

  test("reads the best record's title, which is evidence if no passage is", async () => {
    const title = 'Coffee increases blood pressure within the hour';
    const judge: Judge = {
      name: 'titles',
      judge: async (pairs) =>
        pairs.map(({ passage }) => ({ stance: passage === title ? 'for' : 'neither', strength: 1 })),
    };
    const lab = await researchLab([paper(1, 'We measured blood pressure after coffee.', { title })], {
      meaning: judgedBy(judge),
    });
    const { hypotheses, knowledgeCards } = await lab.over(await lab.research(ONCE));
    expect([hypotheses[0]?.evidence, knowledgeCards]).toMatchObject([[{ stance: 'for', quote: title }], 2]);
  });

  test('that answers out of form gives no verdict', async () => {
    const judge: Judge = { name: 'odd', judge: async () => [{ stance: 'for', strength: 99 }] };
    const lab = await researchLab([RAISES], { meaning: judgedBy(judge) });
    const id = await lab.research(ONCE);
    expect((await lab.over(id)).hypotheses).toMatchObject([{ evidence: [] }]);
    expect((await judgingOf(lab, id, 'extract'))?.problem).toContain('None of its answers');
  });

  test('that fails leaves the findings, and the reason', async () => {
    const judge: Judge = { name: 'broken', judge: () => Promise.reject(new Error('Out of memory.')) };
    const lab = await researchLab([RAISES], { meaning: judgedBy(judge) });
    const id = await lab.research(ONCE);
    expect(await lab.over(id)).toMatchObject({
      status: 'completed',
      knowledgeCards: 1,
      hypotheses: [{ evidence: [] }],
    });
    expect(await judgingOf(lab, id, 'extract')).toEqual({ judge: 'broken', problem: 'Out of memory.' });
  });
});

describe('one study', () => {
  const METHODS = 'We enrolled forty healthy volunteers at two clinics and followed each of them for one whole year.';
  const [A, B] = ['Coffee raised blood pressure by a tenth.', 'After coffee, blood pressure was clearly increased.'];
  const byline = { title: 'Stimulants and the human heart', authors: ['Grace Hopper'] };
  const other = { authors: ['Alan Turing'] };
  const cases: [string, number, SourceRecord, SourceRecord][] = [
    ['in a preprint and a journal', 1, paper(1, A, byline), paper(2, B, { ...byline, authors: ['Hopper, G.'] })],
    ['under one registration', 1, paper(1, `${A} See NCT01234567.`), paper(2, `${B} (NCT 01234567)`, other)],
    [
      'in nearly the same words',
      1,
      paper(1, `${METHODS} ${A}`),
      paper(2, `${METHODS} ${A.replace('a tenth', '10%')}`, other),
    ],
    ['is not two registrations', 2, paper(1, `${METHODS} ${A} NCT01234567`), paper(2, `${METHODS} ${B} NCT07654321`)],
    ['is not two papers by one author', 2, paper(1, A), paper(2, B)],
  ];

  test.each(cases)('%s, across cycles', async (_, studies, first, second) => {
    const lab = await researchLab([first], { meaning: judgedBy(fakeJudge()) });
    const id = await lab.research({ hypotheses: [HYPOTHESIS] });
    await lab.after(id, 1);
    lab.library.papers.push(second);
    await lab.after(id, 2);
    expect((await lab.mission(id)).hypotheses).toMatchObject([
      { confidence: studies === 1 ? 0.667 : 0.8, evidence: [{ source: first.id }, { source: second.id }] },
    ]);
  });

  test("counts once in a writer's evidence, whatever the writer calls it", async () => {
    const [first, second] = [paper(1, `${A} NCT01234567`), paper(2, `${B} NCT01234567`)];
    const writer: WorkHandler = ({ stage }) => {
      if (stage === 'review') return { decision: 'approve' };
      const evidence = [
        `Readings rose (${first.id})`,
        `They rose at night too (${first.id})`,
        { stance: 'for' as const, text: 'They went up.', source: second.id, quote: B, study: 'another' },
      ];
      return { cards: [], hypotheses: [{ id: 'h1', evidence }] };
    };
    const lab = await researchLab([first, second], { writer });
    expect((await lab.over(await lab.research(ONCE))).hypotheses).toMatchObject([{ confidence: 0.667 }]);
  });
});

describe('a model as the judge', () => {
  function modelThat(answer: (prompt: string) => string, { passesTrial = true } = {}) {
    const answerTo = (prompt: string): string => {
      const easy = TRIAL.find(({ passage }) => prompt.includes(passage));
      return passesTrial && easy ? String(easy.stance === 'for') : answer(prompt);
    };
    return new MockLanguageModelV3({
      doGenerate: async ({ prompt }) => ({
        content: [{ type: 'text', text: answerTo(JSON.stringify(prompt)) }],
        finishReason: { unified: 'stop', raw: 'stop' },
        usage: {
          inputTokens: { total: 9, noCache: 9, cacheRead: 0, cacheWrite: 0 },
          outputTokens: { total: 1, text: 1, reasoning: 0 },
        },
        warnings: [],
      }),
    });
  }
  const pair = { passage: CLAIM, claim: HYPOTHESIS };

  test.each([
    ['True', 'for'],
    ['**False.** The passage says otherwise.', 'against'],
    ['<think>true?</think>\nAnswer: unknown', 'neither'],
    ['The claim is true.', 'for'],
    ['The claim is not true.', undefined],
    ['True or false? I cannot say.', undefined],
    ['true, false or unknown', undefined],
    ['False positives are common.', undefined],
    ['', undefined],
  ])('the answer %j means %s', async (answer, stance) => {
    const [judgement] = await modelJudge(modelThat(() => answer)).judge([pair]);
    expect(judgement?.stance).toBe(stance);
  });

  test('one that agrees with everything is not believed', async () => {
    const judge = modelJudge(modelThat(() => 'True.', { passesTrial: false }));
    await expect(judge.judge([pair])).rejects.toThrow('easy test question');
  });

  test("what it uses counts toward the mission's budget, and what cannot be read is no verdict", async () => {
    const model = modelThat(() => 'As an assistant, I like coffee.');
    const lab = await researchLab([RAISES], {
      meaning: judgedBy(modelJudge(model, { prices: { input: 1e4, output: 1e4 } })),
    });
    const id = await lab.research({ ...ONCE, budget: { maxCost: 5 } });
    const { spent, hypotheses } = await lab.over(id);
    expect(spent.tokens).toBe(10 * model.doGenerateCalls.length);
    expect(spent.cost).toBeCloseTo(0.1 * model.doGenerateCalls.length);
    expect(hypotheses).toMatchObject([{ status: 'exploring', evidence: [] }]);
    expect((await judgingOf(lab, id, 'extract'))?.problem).toContain('None of its answers');
  });
});
