import { describe, expect, test } from 'vitest';
import type { HeldStep } from '../../src/index.js';
import type { Judge } from '../../src/research/meaning/judge.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import { HOUR } from '../support/missions.js';
import { stepOf } from '../support/sim.js';
import { fakeJudge, judgedBy } from './fake-judge.js';
import { paper, RAISES, researchLab } from './mission-lab.js';

const COFFEE = 'Coffee increases blood pressure';
const TEA = 'Tea improves sleep';
const BEDTIME = paper(7, 'Tea improves sleep in older adults.', { title: 'Evening drinks' });

const trials = (...places: string[]): SourceRecord[] =>
  places.map((place, at) =>
    paper(at + 1, `Coffee raised blood pressure in ${place}.`, { title: place, authors: [`Dr ${place}`] }),
  );

/** A mission that runs a cycle only when the test asks for one. */
async function byHand(papers: SourceRecord[], spec: object = {}, options: Parameters<typeof researchLab>[1] = {}) {
  const judge = fakeJudge();
  const lab = await researchLab(papers, { meaning: judgedBy(judge), ...options });
  const { client, run, library } = lab;
  const id = await lab.research({ cadence: 'manual', ...spec });
  return {
    ...lab,
    id,
    judge,
    async cycle(mission = id) {
      const { chain_id = '', cycle = 0 } = await run(client.runMission(mission));
      await lab.world.run(client.waitForChain(chain_id), { withinMs: HOUR });
      const ended = await lab.once(mission, ({ cycles }) => cycles[cycle - 1]?.endedAt);
      expect(ended.cycles.at(-1)?.status).toBe('completed');
      return ended;
    },
    retract(record: SourceRecord | undefined) {
      library.papers.splice(library.papers.indexOf(record as SourceRecord), 1, {
        ...(record as SourceRecord),
        retracted: true,
      });
    },
    /** From now on the services still look papers up, but no search finds any. */
    hideFromSearches() {
      library.gather = async ({ sources }) => ({
        records: [],
        sources: sources.map((name) => ({ name, status: 'ok', count: 0 })),
      });
    },
    pool: async (host = lab.world.hosts[1]) =>
      (await run((host?.client ?? client).searchCards({}))).map(({ content }) => content).sort(),
  };
}

describe('a retraction', () => {
  test('marks the finding and reopens a confirmed hypothesis, though no search returns the paper', async () => {
    const papers = trials('Norway', 'Chile', 'Kenya');
    const held: HeldStep[] = [];
    const lab = await byHand([...papers], { hypotheses: [COFFEE] }, { instead: (step) => void held.push(step) });
    expect((await lab.cycle()).hypotheses).toMatchObject([{ status: 'confirmed', confidence: 0.889 }]);

    lab.hideFromSearches();
    lab.retract(papers[0]);
    const [hypothesis] = (await lab.cycle()).hypotheses;
    expect(hypothesis).toMatchObject({ status: 'testing', confidence: 0.8 });
    expect(hypothesis?.evidence.filter(({ withdrawn }) => withdrawn)).toMatchObject([
      { source: papers[0]?.id, withdrawn: 'retracted' },
    ]);
    const standing = [papers[1]?.abstract, papers[2]?.abstract];
    expect(await lab.pool()).toEqual(standing);
    const all = await lab.run(lab.client.searchCards({ query: 'Norway', includeRetracted: true }));
    expect(all).toMatchObject([{ withdrawn: 'retracted', retracted: false }]);
    const { findings } = (await lab.report(lab.id)).data;
    expect(findings.filter(({ withdrawn }) => withdrawn).map(({ content }) => content)).toEqual([papers[0]?.abstract]);
    const next = held.find(({ cycle, step_id }) => cycle === 2 && step_id === 'extract');
    expect(next?.cards?.map(({ content }) => content).sort()).toEqual(standing);

    await lab.cycle();
    expect(stepOf(await lab.get(`${lab.id}.3`), 'gather').result?.findings).toBeUndefined();
    await lab.run(lab.client.completeMission(lab.id));
    await lab.over(lab.id);
    await lab.run(lab.client.prune({ id: lab.id }));
    expect(await lab.pool(lab.world.hosts[0])).toEqual(standing);
  });

  test('is not inferred from a service that is down, or that has lost the paper', async () => {
    const researchPolicy = { sources: ['crossref', 'arxiv'] };
    const lab = await byHand([RAISES], { hypotheses: [COFFEE], researchPolicy });
    const { hypotheses } = await lab.cycle();
    expect(hypotheses).toMatchObject([{ confidence: 0.667 }]);
    lab.library.down.add('crossref');
    expect((await lab.cycle()).hypotheses).toEqual(hypotheses);
    lab.library.down.clear();
    lab.library.papers.pop();
    expect((await lab.cycle()).hypotheses).toEqual(hypotheses);
    expect(await lab.pool()).toHaveLength(1);
  });

  test('that an agent makes up withdraws nothing', async () => {
    const instead = ({ stage, checkpoint }: HeldStep) => {
      const [{ source: id, quote } = {}] = checkpoint?.hypotheses[0]?.evidence ?? [];
      return stage === 'digest' && id ? { rechecks: [{ id, quote, standing: 'retracted' as const }] } : undefined;
    };
    const lab = await byHand([RAISES], { hypotheses: [COFFEE] }, { instead });
    const { hypotheses } = await lab.cycle();
    expect((await lab.cycle()).hypotheses).toEqual(hypotheses);
    expect(stepOf(await lab.get(`${lab.id}.2`), 'digest').result?.citations).toMatchObject([
      { status: 'verified', recheck: { standing: 'stands' } },
    ]);
    expect(await lab.pool()).toHaveLength(1);
  });

  test("is found by a mission that carries on from another, and marks that one's card", async () => {
    const lab = await byHand([RAISES], { hypotheses: [COFFEE] });
    await lab.cycle();
    const from = (await lab.run(lab.client.listCheckpoints(lab.id))).at(-1);
    lab.retract(RAISES);
    const sequel = await lab.cycle(await lab.research({ cadence: 'manual', from }));
    expect(sequel.hypotheses).toMatchObject([{ status: 'exploring', confidence: 0.5 }]);
    expect(await lab.pool()).toEqual([]);
  });

  test('is found in its turn among more papers than a cycle looks up', async () => {
    const papers = Array.from({ length: 70 }, (_, at) => paper(at, `Batch ${at} was sound.`));
    const cards = papers.map(({ id, abstract }) => ({ content: abstract, citations: [{ id, quote: abstract }] }));
    const instead = ({ stage, cycle }: HeldStep) => (stage === 'extract' && cycle === 1 ? { cards } : undefined);
    const researchPolicy = { sources: ['crossref'], scanContradictions: false };
    const lab = await byHand([...papers], { researchPolicy }, { instead });
    lab.hideFromSearches();
    await lab.cycle();
    for (const one of papers) lab.retract(one);
    const standing = async () => (await lab.run(lab.client.searchCards({ limit: 100 }))).length;
    await lab.cycle();
    expect(await standing()).toBe(20);
    await lab.cycle();
    expect(await standing()).toBe(0);
  });
});

describe('a hypothesis that comes later', () => {
  const SUPPORTED = { statement: TEA, confidence: 0.667, evidence: [{ source: BEDTIME.id, stance: 'for' }] };

  test('is weighed against what was read, once, and repeats no finding', async () => {
    const lab = await byHand([RAISES, BEDTIME], { hypotheses: [COFFEE] });
    await lab.cycle();
    lab.hideFromSearches();
    const updated = await lab.run(lab.client.updateMission(lab.id, { hypotheses: [TEA, COFFEE] }));
    expect(updated.hypotheses).toMatchObject([{ confidence: 0.667 }, { id: 'h2', status: 'exploring' }]);

    const { hypotheses } = await lab.cycle();
    expect(hypotheses).toMatchObject([{ confidence: 0.667 }, SUPPORTED]);
    expect(await lab.pool()).toEqual([`${COFFEE} in adults.`, BEDTIME.abstract]);
    lab.judge.asked.length = 0;
    expect((await lab.cycle()).hypotheses).toEqual(hypotheses);
    expect(lab.judge.asked).toEqual([]);
    await lab.run(lab.client.completeMission(lab.id));
    await lab.over(lab.id);
  });

  test('is weighed afresh when it is reworded', async () => {
    const lab = await byHand([RAISES], { hypotheses: [COFFEE] });
    await lab.cycle();
    const statement = 'Coffee does not increase blood pressure';
    await lab.run(lab.client.updateMission(lab.id, { hypotheses: [{ id: 'h1', statement }] }));
    expect((await lab.cycle()).hypotheses).toMatchObject([
      { statement, confidence: 0.333, evidence: [{ stance: 'against' }] },
    ]);
  });

  test('gets no evidence that a running cycle judged for its old words', async () => {
    const statement = 'Coffee does not increase blood pressure';
    const instead = ({ stage, cycle }: HeldStep) =>
      stage === 'digest' && cycle === 1
        ? lab.client.updateMission(lab.id, { hypotheses: [{ id: 'h1', statement }] }).then(() => 'Reworded.')
        : undefined;
    const lab = await byHand([RAISES], { hypotheses: [COFFEE] }, { instead });
    expect((await lab.cycle()).hypotheses).toMatchObject([{ statement, confidence: 0.5, evidence: [] }]);
    expect((await lab.cycle()).hypotheses).toMatchObject([{ statement, confidence: 0.333 }]);
  });

  test('is weighed against the records of a pruned cycle', async () => {
    const lab = await byHand([RAISES, BEDTIME]);
    for (let cycle = 1; cycle <= 3; cycle++) await lab.cycle();
    for (const { client } of lab.world.hosts) await lab.run(client.prune({ olderThanMs: 0 }));
    await expect(lab.get(`${lab.id}.1`)).rejects.toMatchObject({ code: 'not_found' });
    await lab.run(lab.client.updateMission(lab.id, { hypotheses: [TEA] }));
    expect((await lab.cycle()).hypotheses).toMatchObject([SUPPORTED]);
    const { markdown, data } = await lab.report(lab.id);
    expect(data.findings[0]?.citations).toMatchObject([{ id: RAISES.id, isPruned: true }]);
    expect(markdown).toMatch(/accepted\s+earlier/);
    expect(markdown).not.toContain('unchecked');
  });

  test('is weighed against what a forerunner read', async () => {
    const lab = await byHand([RAISES, BEDTIME]);
    await lab.cycle();
    lab.hideFromSearches();
    const from = (await lab.run(lab.client.listCheckpoints(lab.id))).at(-1);
    const sequel = await lab.research({ cadence: 'manual', from, hypotheses: [TEA] });
    expect((await lab.cycle(sequel)).hypotheses).toMatchObject([SUPPORTED]);
  });

  test('keeps the running cycle from ending the mission', async () => {
    const instead = ({ stage, cycle }: HeldStep) => {
      if (stage !== 'digest' || cycle !== 1) return undefined;
      return lab.client.updateMission(lab.id, { hypotheses: [TEA] }).then(() => ({ goalMet: true }));
    };
    const lab = await byHand([RAISES, BEDTIME], { template: 'literature_review' }, { instead });
    expect(await lab.cycle()).toMatchObject({ status: 'running', hypotheses: [{ status: 'exploring' }] });
    expect((await lab.cycle()).hypotheses).toMatchObject([SUPPORTED]);
  });

  test('can be added only by an approver, with a statement, while there is room', async () => {
    const lab = await byHand([], { hypotheses: Array.from({ length: 100 }, (_, at) => `Claim ${at}`) });
    const add = (hypothesis: string | object, host = 0) =>
      lab.run(lab.world.hosts[host]?.client.updateMission(lab.id, { hypotheses: [hypothesis] }) as Promise<unknown>);
    await expect(add(TEA, 1)).rejects.toMatchObject({ code: 'not_authorized' });
    await expect(add({ id: 'h200' })).rejects.toThrow('has no "h200"');
    await expect(add(TEA)).rejects.toThrow('at most 100');
  });
});

test('an open hypothesis is weighed against what was read once there is a judge', async () => {
  let judge: Judge | undefined;
  const meaning = { embedder: async () => undefined, judge: async () => judge };
  const lab = await byHand([RAISES], { hypotheses: [COFFEE] }, { meaning });
  await lab.cycle();
  expect((await lab.cycle()).hypotheses).toMatchObject([{ status: 'exploring' }]);
  expect(stepOf(await lab.get(`${lab.id}.2`), 'extract').result?.memo).toBe('There are no new records to read.');
  judge = fakeJudge();
  expect(await lab.cycle()).toMatchObject({ hypotheses: [{ confidence: 0.667 }], knowledgeCards: 1 });
});
