/** Who did and who reviewed the steps of a cycle. */
import type { Chain, Step } from '../../operations/shapes.js';
import type { ReportContext } from './context.js';
import type { ReportAgent, ReportReview, ReportStep } from './data.js';

export function doerOf({ assigned_to, history }: Step, { agentOf }: ReportContext): ReportAgent | undefined {
  const did = assigned_to ?? history.at(-1)?.agent;
  return did === undefined ? undefined : agentOf(did);
}

const wasSentBack = ({ outcome, detail = '' }: Step['history'][number]): boolean =>
  outcome === 'rejected' || outcome === 'revision_requested' || detail.includes('The findings were sent back');

export function reviewsOf({ cycle = 0, steps }: Chain, context: ReportContext): ReportReview[] {
  return steps.flatMap((subject) => {
    const verdicts = steps.flatMap((review) => {
      const { decision, memo = '' } = review.result ?? {};
      if (!decision || !review.reviews?.includes(subject.step_id)) return [];
      return { step_id: review.step_id, reviewer: doerOf(review, context), decision, feedback: memo };
    });
    const sentBack = subject.history.filter(wasSentBack).length;
    if (verdicts.length === 0 && sentBack === 0) return [];
    const findings = subject.result?.findings?.cards?.length ?? 0;
    return { cycle, step_id: subject.step_id, author: doerOf(subject, context), findings, sentBack, verdicts };
  });
}

function problemOf({ status, reason, waiting, history }: Step): string | undefined {
  if (status === 'completed' || waiting?.reason === 'dependencies') return undefined;
  return [...new Set([reason ?? waiting?.detail, history.at(-1)?.detail])].filter(Boolean).join(' ') || undefined;
}

export function stepsOf({ steps }: Chain, context: ReportContext): ReportStep[] {
  const done = steps.filter(({ kind, status }) => kind !== 'review' && status === 'completed');
  const reviewed = (id: string): string[] => steps.find(({ step_id }) => step_id === id)?.reviews ?? [];
  // An action step reports only that it was carried out, so the steps before it still count as outcomes.
  const needs = done.filter(({ action }) => action === undefined).flatMap(({ depends_on }) => depends_on);
  const builtOn = new Set([...needs, ...needs.flatMap(reviewed)]);
  return steps.map((step) => ({
    step_id: step.step_id,
    status: step.status,
    agent: doerOf(step, context),
    memo: done.includes(step) && !builtOn.has(step.step_id) ? step.result?.memo : undefined,
    problem: problemOf(step),
  }));
}
