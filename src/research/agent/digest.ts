/** The digest stage, which ends a cycle: what is new, what comes first, what to look for next, and if the goal is met. */

import type { StepResult } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { type Hypothesis, updateHypotheses } from '../../rules/knowledge/hypotheses.js';
import { researchTemplateOf } from '../templates.js';
import { CONTRADICTIONS, RANKING, SEARCH_LOG, type SearchLog } from './artifacts.js';
import { isOpen, type Job, questionsOf } from './job.js';
import { judgingWriter, NO_JUDGE } from './judging.js';
import { leadsIn } from './leads.js';
import { rankingOf } from './ordering.js';
import { wasReadThrough } from './progress.js';

async function isGoalMet(job: Job, search: SearchLog | undefined, hypotheses: readonly Hypothesis[], news: number) {
  const { client, mission, step } = job;
  const isCaughtUp = search?.sources.every(({ state, hasBacklog }) => state === 'ok' && !hasBacklog);
  if (!isCaughtUp || !wasReadThrough(await client.getChain(step.chain_id))) return false;
  switch (researchTemplateOf(mission.template)?.endsWhen) {
    case 'nothing_new':
      return news === 0 && mission.cycles.some(({ status }) => status === 'completed');
    case 'hypotheses_settled':
      return hypotheses.length > 0 && !hypotheses.some(isOpen);
    default:
      return false;
  }
}

/** Whether a mission that only verdicts can end has read all there is, with nothing that could give one. */
async function waitsInVain(job: Job, search: SearchLog | undefined, hypotheses: readonly Hypothesis[]) {
  const { mission, meaning } = job;
  const needsVerdicts = researchTemplateOf(mission.template)?.endsWhen === 'hypotheses_settled' && !mission.maxCycles;
  const isIdle = search?.records.length === 0 && mission.cycles.some(({ status }) => status === 'completed');
  // Evidence shows that another member has a judge.
  const isUnweighed = hypotheses.some(isOpen) && hypotheses.every(({ evidence }) => evidence.length === 0);
  return needsVerdicts && isIdle && isUnweighed && !judgingWriter(job) && !(await meaning.judge());
}

export async function digest(job: Job): Promise<StepResult> {
  const { client, step } = job;
  const search = await SEARCH_LOG.read(client, ...step.inputs);
  const conflicts = (await CONTRADICTIONS.read(client, ...step.inputs)) ?? [];
  const cards = step.inputs.flatMap(({ findings }) => findings?.cards ?? []);
  const reports = step.inputs.map(({ findings }) => findings?.hypotheses ?? []);
  const hypotheses = reports.reduce<Hypothesis[]>(
    (known, some) => updateHypotheses(known, some),
    step.checkpoint?.hypotheses ?? [],
  );
  if (await waitsInVain(job, search, hypotheses)) {
    return { status: 'failed', memo: `No hypothesis can be settled. ${NO_JUDGE}` };
  }

  const memo = [
    `${counted(cards.length, 'new finding')} from ${counted(search?.records.length ?? 0, 'new record')}.`,
    ...(conflicts.length > 0 ? [`${counted(conflicts.length, 'contradiction')} flagged.`] : []),
    ...hypotheses.map(({ id, status, confidence }) => `${id} is ${status}, at ${confidence}.`),
    ...(search?.sources ?? []).flatMap(({ source, state, hasBacklog }) => {
      if (state === 'down') return `${source} was down.`;
      return hasBacklog ? `${source} has more for the next cycle.` : [];
    }),
  ].join(' ');
  const goalMet = await isGoalMet(job, search, hypotheses, cards.length + reports.flat().length);
  // Prefer a writer's leads to frequent phrases. A cycle that found nothing new keeps the previous leads.
  const hasOwnLeads = cards.length > 0 && !step.inputs.some(({ findings }) => findings?.frontier?.length);
  const artifacts = [RANKING.write(await rankingOf(job))];
  return {
    memo,
    artifacts,
    ...(hasOwnLeads && { frontier: leadsIn(cards, questionsOf(job)) }),
    ...(goalMet && { goalMet }),
  };
}
