/** What a report opens with, and how sure it sounds. */
import { describe, expect, test } from 'vitest';
import type { HeldStep } from '../../src/index.js';
import { JUDGING, RANKING } from '../../src/research/agent/artifacts.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import { fakeJudge, judgedBy } from './fake-judge.js';
import { paper, RAISES, researchLab, TIMING } from './mission-lab.js';

const OFF_TOPIC = paper(9, 'Penguins huddle to keep their eggs warm.');
const flat = (markdown: string): string => markdown.replace(/\s+/g, ' ');
const headingsIn = (markdown: string) => markdown.match(/(?<=^## ).*/gm);
const partOf = (markdown: string, title: string): string =>
  flat(markdown.split(/^## /m).find((part) => part.startsWith(`${title}\n`)) ?? '');

describe('the answer', () => {
  test('comes first, with its link, and the best of every cycle is the first finding', async () => {
    const later = paper(3, 'Coffee lifts blood pressure by five points.');
    let best: string[] = [];
    const instead = ({ stage, cycle }: HeldStep) =>
      stage === 'digest' && cycle === 2
        ? lab.client.searchCards().then((cards) => {
            best = cards.sort((a, b) => b.created_at - a.created_at).map(({ id }) => id);
            return { artifacts: [RANKING.write({ by: 'meaning', cards: best, hasAnswer: true })] };
          })
        : undefined;
    const lab = await researchLab([RAISES], { instead });
    const id = await lab.research();
    await lab.after(id, 1);
    lab.library.papers.push(later);
    const { markdown, data } = await lab.after(id, 2);

    expect(data.findings.map(({ card_id }) => card_id)).toEqual(best);
    expect(data).toMatchObject({ answer: { kind: 'found', finding: 1, gaps: [] }, rankedBy: 'meaning' });
    expect(markdown).toMatch(/^# How does coffee affect blood pressure\?\n\n## Answer\n\n“Coffee lifts/);
    expect(partOf(markdown, 'Answer')).toContain('[1, verified] [doi:10.1000/p3](https://doi.org/10.1000/p3)');
    expect(partOf(markdown, 'Answer')).toContain('It is what one source says, and may be wrong.');
    expect(headingsIn(markdown)?.at(-1)).toBe('The mission');
  });

  test('comes from a cycle that was cut short before its digest, if that found a better one', async () => {
    const weak = paper(
      4,
      'The nurses who took blood pressure readings in the clinic were given coffee at noon each day.',
    );
    const better = paper(5, 'We found that coffee affects blood pressure.', {
      title: 'How coffee affects blood pressure',
    });
    const instead = ({ stage, cycle }: HeldStep) =>
      stage === 'scan' && cycle === 2 ? { status: 'failed' as const } : undefined;
    const lab = await researchLab([weak], { instead });
    const id = await lab.research({ policy: 'autonomous', maxCycles: 2 });
    await lab.after(id, 1);
    lab.library.papers.push(better);
    await lab.over(id);
    const { markdown, data } = await lab.report(id);
    expect(data.findings.map(({ content }) => content)).toEqual([better.abstract, weak.abstract]);
    expect(partOf(markdown, 'Answer')).toContain(better.abstract);
  });

  test('is said to be missing if the sources were read through', async () => {
    const lab = await researchLab([OFF_TOPIC]);
    const { markdown, data } = await lab.after(await lab.research({ maxCycles: 1 }), 1);
    expect(data.answer).toEqual({ kind: 'none', gaps: [] });
    expect(partOf(markdown, 'Answer')).toContain('The sources hold no answer');
  });

  test('is not a passage that only comes near', async () => {
    const artifacts = async () => {
      const cards = (await lab.client.searchCards()).map(({ id }) => id);
      return { artifacts: [RANKING.write({ by: 'words', cards, hasAnswer: false })] };
    };
    const lab = await researchLab([TIMING], { instead: ({ stage }) => (stage === 'digest' ? artifacts() : undefined) });
    const { markdown, data } = await lab.after(await lab.research({ maxCycles: 1 }), 1);
    expect(data.answer?.kind).toBe('none');
    expect(partOf(markdown, 'Answer')).not.toContain('peaks');
    expect(partOf(markdown, 'Nearest passages')).toContain('peaks');
  });

  const TEA = paper(6, 'Green tea improves sleep in older adults.');

  test('is not a passage that was quoted for a hypothesis', async () => {
    const lab = await researchLab([TEA], { meaning: judgedBy(fakeJudge()) });
    const { markdown, data } = await lab.after(await lab.research({ hypotheses: ['Tea improves sleep'] }), 1);
    expect(data.findings.map(({ content }) => content)).toEqual([TEA.abstract]);
    expect(data.answer).toEqual({ kind: 'found', gaps: [] });
    expect(partOf(markdown, 'Answer')).toContain('No one passage answers the question.');
  });

  test('is not the next finding, on another subject, once the answer is withdrawn', async () => {
    const lab = await researchLab([RAISES, TEA]);
    const id = await lab.research({ hypotheses: ['Tea improves sleep'] });
    expect((await lab.after(id, 1)).data.answer?.finding).toBe(1);
    lab.library.papers[0] = { ...RAISES, retracted: true };
    const { markdown, data } = await lab.after(id, 2);
    expect(data.answer).toEqual({ kind: 'none', gaps: [] });
    expect(partOf(markdown, 'Contradictions')).toContain('None were looked for');
  });

  test('may be evidence that the challenge step quoted', async () => {
    const denial = paper(7, 'Coffee does not affect blood pressure.');
    const lab = await researchLab([denial], { meaning: judgedBy(fakeJudge()) });
    const id = await lab.research({ template: 'hypothesis_swarm', hypotheses: ['Coffee raises blood pressure'] });
    expect(partOf((await lab.after(id, 1)).markdown, 'Answer')).toContain(denial.abstract);
  });

  test('follows a change of the goal, and is sought in what was read already', async () => {
    const lab = await researchLab([RAISES, TEA]);
    const id = await lab.research();
    await lab.after(id, 1);
    await lab.run(lab.client.updateMission(id, { goal: 'Does green tea improve sleep?' }));
    expect((await lab.report(id)).data.answer).toEqual({
      kind: 'unknown',
      gaps: ['The question has changed since cycle 1 searched the sources.'],
    });
    const { markdown, data } = await lab.after(id, 2);
    expect(data.answer).toEqual({ kind: 'found', finding: 1, gaps: [] });
    expect(partOf(markdown, 'Answer')).toContain(TEA.abstract);

    await lab.run(lab.client.updateMission(id, { goal: 'Does coffee increase blood pressure?' }));
    expect(partOf((await lab.after(id, 3)).markdown, 'Answer')).toContain('Coffee increases blood pressure');
  });

  const backlog = Array.from({ length: 30 }, (_, at) => paper(100 + at, 'Off the point.'));
  test.each([
    ['a source was down', [OFF_TOPIC], { down: true }, 'arxiv was down in cycle 1.'],
    ['a backlog waits', backlog, {}, 'crossref has more matches than have been read so far.'],
    [
      'the records were never read',
      [RAISES],
      { fails: 'extract' },
      'Cycle 1 gathered 1 record, which it has not read through.',
    ],
  ] as [string, SourceRecord[], { down?: boolean; fails?: string }, string][])(
    'is unknown, and not missing, if %s',
    async (_, papers, { down, fails }, gap) => {
      const instead = ({ stage }: HeldStep) => (stage === fails ? { status: 'failed' as const } : undefined);
      const lab = await researchLab(papers, { instead });
      if (down) lab.library.down.add('arxiv');
      const researchPolicy = { sources: ['crossref', 'arxiv'] };
      const { markdown, data } = await lab.after(
        await lab.research({ researchPolicy, policy: 'autonomous', maxCycles: 1 }),
        1,
      );
      expect(data.answer).toEqual({ kind: 'unknown', gaps: [gap] });
      expect(partOf(markdown, 'Answer')).toContain(gap);
      expect(markdown).not.toContain('hold no answer');
    },
  );
});

describe('a verdict', () => {
  const trial = (number: number) => paper(number, `Trial ${number} measured what coffee does to blood pressure.`);
  const trials = [1, 2, 3].map(trial);
  const piece = (stance: 'for' | 'against', number: number, strength: number, study?: string) => {
    const { id: source, abstract: text } = trial(number);
    return { stance, text: `${text} (${source})`, source, quote: text, strength, study, judge: 'the judge' };
  };

  test('says how much stands behind it, with the strongest evidence first', async () => {
    const evidence = [
      [piece('for', 1, 0.9)],
      [piece('against', 1, 0.6), piece('for', 2, 0.9), piece('against', 3, 0.8)],
      [piece('for', 1, 0.9), piece('against', 2, 0.9)],
      [piece('for', 1, 0.7, 'one trial'), piece('for', 2, 0.9, 'one trial')],
      [],
    ];
    const result = {
      hypotheses: evidence.map((pieces, at) => ({ id: `h${at + 1}`, evidence: pieces })),
      artifacts: [JUDGING.write({ judge: 'the judge' })],
    };
    const lab = await researchLab(trials, { instead: ({ stage }) => (stage === 'extract' ? result : undefined) });
    const hypotheses = evidence.map((_, at) => `Claim ${at + 1}`);
    const { markdown, data } = await lab.after(
      await lab.research({ hypotheses, maxCycles: 1, policy: 'autonomous' }),
      1,
    );

    expect(data.hypotheses.map(({ verdict, confidence }) => [verdict, confidence])).toEqual([
      ['supported', 0.667],
      ['contradicted', 0.333],
      ['mixed', 0.5],
      ['supported', 0.667],
      ['none', 0.5],
    ]);
    expect(data.hypotheses[1]?.evidence.map(({ strength }) => strength)).toEqual([0.9, 0.8, 0.6]);
    expect(partOf(markdown, 'Answer')).toContain('Claim 1: supported, but by one source only (1 for, 0 against).');
    for (const part of [
      'Judged by the judge',
      'Contradicted on balance (1 for, 2 against). Status: testing, confidence 0.333. - against: “Trial 3',
      '[doi:10.1000/p3](https://doi.org/10.1000/p3)',
      'Undecided (1 for, 1 against)',
      'not counted, since its study counts already',
      'No verdict',
    ])
      expect(partOf(markdown, 'Hypotheses')).toContain(part);
  });

  test.each([
    [{}, 'Nothing was judged, since the research agents had no judge. Run `society-node models pull`'],
    [{ judge: 'the judge', problem: 'It *broke*.' }, 'Nothing was judged, since the judge failed: It \\*broke\\*.'],
  ])('is withheld with the reason, a cycle later too: %j', async (judging, reason) => {
    const instead = ({ stage, cycle }: HeldStep) =>
      stage === 'extract' ? { artifacts: cycle === 1 ? [JUDGING.write(judging)] : [] } : undefined;
    const lab = await researchLab(trials, { instead });
    const { markdown, data } = await lab.after(await lab.research({ hypotheses: ['Claim 1'] }), 2);
    expect(data.hypotheses).toMatchObject([{ verdict: 'none', status: 'exploring' }]);
    expect(partOf(markdown, 'Hypotheses')).toContain(reason);
  });
});
