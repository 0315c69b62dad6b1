/** The report, `getMission`, `mission show` and the digest tell of one mission, however its cycle ended. */
import { describe, expect, test } from 'vitest';
import { missionLines } from '../../src/cli/terminal/mission-view.js';
import { type HeldStep, missionReport } from '../../src/index.js';
import { confidencePercent, confidenceText } from '../../src/views/confidence-text.js';
import type { Host } from '../sim/world.js';
import { HOUR, MINUTE } from '../support/missions.js';
import { stepOf } from '../support/sim.js';
import { paper, RAISES, researchLab } from './mission-lab.js';

const LATER = paper(3, 'Coffee lifts blood pressure by five points.');
const HYPOTHESES = ['Coffee increases blood pressure'];

type Lab = Awaited<ReturnType<typeof researchLab>>;

/** Cycle 1 reads RAISES and cycle 2 reads LATER, each as a finding and as evidence. `scan` answers in cycle 2. */
async function twoCycles(scan: () => Promise<never> | { status: 'failed' } | undefined, spec: object = {}) {
  const instead = ({ stage, cycle }: HeldStep) => {
    if (stage === 'scan' && cycle === 2) return scan();
    if (stage !== 'extract') return undefined;
    const { id: source, abstract: quote } = cycle === 1 ? RAISES : LATER;
    return {
      cards: [{ content: quote, citations: [{ id: source, quote }] }],
      hypotheses: [{ id: 'h1', evidence: [{ stance: 'for' as const, text: `${quote} (${source})`, source, quote }] }],
      cost: 0.125,
    };
  };
  const lab = await researchLab([RAISES], { instead });
  const id = await lab.research({ hypotheses: HYPOTHESES, policy: 'autonomous', maxCycles: 2, ...spec });
  await lab.after(id, 1);
  lab.library.papers.push(LATER);
  return { lab, id };
}

async function agreedReport(lab: Lab, id: string) {
  const report = await lab.report(id);
  const { data, markdown } = report;
  const mission = await lab.mission(id);
  const { retractedCards, absentCards, cards } = data.figures;
  expect([cards, data.findings.length + retractedCards + absentCards]).toEqual(Array(2).fill(mission.knowledgeCards));
  const beliefs = ({ hypotheses }: { hypotheses: { id: string; status: string; confidence: number }[] }) =>
    hypotheses.map(({ id, status, confidence }) => [id, status, confidence]);
  expect(beliefs(data)).toEqual(beliefs(mission));
  expect(data.frontier).toEqual(mission.frontier);

  const shown = missionLines(mission, String, true).join('\n');
  for (const label of ['Cycles', 'Spent', 'Cards']) {
    const [, figure] = new RegExp(`^${label} +([^;\\n]+)`, 'm').exec(shown) ?? [];
    expect(markdown).toContain(`- ${label}: ${figure}`);
  }
  for (const [hypothesis, status, confidence] of beliefs(mission)) {
    expect(shown).toMatch(new RegExp(`${hypothesis} +${status} +${confidence} `));
    expect(markdown.replace(/\s+/g, ' ')).toContain(`Status: ${status}, confidence ${confidence}`);
  }
  return report;
}

describe('a cycle that did not run its course is in the report', () => {
  const never = () => new Promise<never>(() => {});
  const accepted = (lab: Lab, id: string) => lab.once(id, ({ knowledgeCards }) => knowledgeCards === 2);

  async function expectBothCycles(lab: Lab, id: string, status: string, notice: string) {
    const { data, markdown } = await agreedReport(lab, id);
    expect(data).toMatchObject({
      cycle: { cycle: 2, status },
      figures: { cycles: 2, cards: 2, absentCards: 0, spent: { cost: 0.25 } },
      hypotheses: [{ verdict: 'supported', confidence: 0.8, before: { confidence: 0.667 } }],
    });
    expect(data.findings.map(({ content }) => content)).toContain(LATER.abstract);
    expect(markdown).toContain(notice);
  }

  test('while it runs, and once it is cancelled', async () => {
    const { lab, id } = await twoCycles(never);
    await accepted(lab, id);
    await expectBothCycles(lab, id, 'running', 'Cycle 2 is still running.');
    await lab.run(lab.client.completeMission(id, 'Enough'));
    await expectBothCycles(lab, id, 'cancelled', 'Cycle 2 was cut short (cancelled');

    const first = await lab.report(id, 1);
    expect(first.data).toMatchObject({ figures: { cards: 1 }, findings: [{}], hypotheses: [{ confidence: 0.667 }] });
    expect(first.markdown).toContain('This is the mission as of cycle 1');
  });

  test('when it fails', async () => {
    const { lab, id } = await twoCycles(() => ({ status: 'failed' }));
    await lab.over(id);
    await expectBothCycles(lab, id, 'failed', 'Cycle 2 was cut short (failed');
  });

  test('when the budget stops it', async () => {
    const { lab, id } = await twoCycles(() => undefined, { budget: { maxSteps: 10 } });
    await lab.over(id);
    await expectBothCycles(lab, id, 'cancelled', 'Cycle 2 was cut short (cancelled');
  });

  test('when the end time stops it', async () => {
    const fails = () => ({ status: 'failed' as const });
    const { lab, id } = await twoCycles(fails, { policy: 'semiautonomous' });
    await accepted(lab, id);
    await lab.run(
      lab.client.setMissionTimeWindow(id, {
        recurrence: { type: 'daily', startTime: '00:00', endTime: '00:00' },
        endAt: (await lab.mission(id)).createdAt + MINUTE,
      }),
    );
    await lab.over(id);
    await expectBothCycles(lab, id, 'cancelled', 'its time window has ended');
  });

  test('unless it has added nothing yet', async () => {
    const lab = await researchLab([RAISES], { instead: ({ cycle }) => (cycle === 2 ? never() : undefined) });
    const id = await lab.research();
    await lab.once(id, ({ cycles }) => cycles.length === 2);
    expect((await agreedReport(lab, id)).data).toMatchObject({
      cycle: { cycle: 1 },
      answer: { kind: 'found', gaps: [] },
    });
  });
});

test('the digest gives the same figures', async () => {
  const { lab, id } = await twoCycles(() => undefined);
  await lab.over(id);
  const { markdown } = await agreedReport(lab, id);
  const { memo } = stepOf(await lab.get(`${id}.2`), 'digest').result ?? {};
  expect(memo).toMatch(/^1 new finding from 1 new record\..*h1 is testing, at 0\.8\./);
  expect(markdown).toContain('1 new finding, from 1 new record.');
});

test('a card that its author retracts is still counted, and the report says so', async () => {
  const { lab, id } = await twoCycles(() => undefined);
  await lab.over(id);
  const [{ card_id, author } = {}] = (await lab.report(id)).data.findings;
  const host = lab.world.hosts.find(({ client }) => client.did === author?.did);
  await lab.run(host?.client.retractCard(String(card_id), 'Misread.') as Promise<unknown>);
  await lab.world.advance(5_000);
  const { markdown, data } = await agreedReport(lab, id);
  expect(data.findings.map((finding) => finding.card_id)).not.toContain(card_id);
  expect(markdown).toContain('- Cards: 2 (1 retracted by the author and left out)');
});

test('a member that does not trust the leader is not told that the sources hold nothing', async () => {
  const lab = await researchLab([RAISES]);
  const id = await lab.research({ maxCycles: 1 });
  await lab.over(id);
  const [, ben] = lab.world.hosts as [Host, Host];
  await ben.restart({ trust: [ben.did] });
  await lab.over(id, ben);
  const { data, markdown } = await lab.run(missionReport(ben.client, id));
  expect(data).toMatchObject({ findings: [], answer: { kind: 'unknown', gaps: [expect.stringContaining('trust')] } });
  expect(markdown).toContain('- Cards: 1 (1 not on this node)');
});

test('a mission that began from an early checkpoint accounts for the later cards', async () => {
  const { lab, id } = await twoCycles(() => undefined);
  await lab.over(id);
  const [from] = await lab.run(lab.client.listCheckpoints(id));
  const { markdown } = await agreedReport(lab, await lab.research({ from, cadence: 'manual' }));
  expect(markdown).toContain('- Cards: 1 (with 1 more that the earlier mission made after its checkpoint)');
});

test('a hypothesis that is added after the last cycle is in the report', async () => {
  const lab = await researchLab([RAISES]);
  const id = await lab.research({ cadence: { intervalMs: HOUR } });
  await lab.after(id, 1);
  await lab.run(lab.client.updateMission(id, { hypotheses: HYPOTHESES }));
  expect((await agreedReport(lab, id)).data.hypotheses).toMatchObject([{ verdict: 'none' }]);
});

test('a confidence near certainty is shown as it is', async () => {
  const lab = await researchLab([]);
  const hypotheses = [0.996, 0.004, 0.849].map((confidence) => ({ statement: `At ${confidence}`, confidence }));
  await agreedReport(lab, await lab.research({ hypotheses, cadence: 'manual' }));
  expect([0.996, 0.99999, 0.00001, 0.07, 1, 0].map(confidencePercent)).toEqual([
    '99.6%',
    '99.9%',
    '0.1%',
    '7%',
    '100%',
    '0%',
  ]);
  expect([0.99999, 2 / 3].map(confidenceText)).toEqual(['0.999', '0.667']);
});
