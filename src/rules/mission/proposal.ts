/** Plans that agents and planners propose for a mission's next cycle. */
import { messageOf } from '../../errors.js';
import { FEATURES, type Features, missingFeatures, namedFeatures, requiredBy } from '../../protocol/features.js';
import type { Params } from '../../values/params.js';
import { checkPlan } from '../chain/check-plan.js';
import type { PlanStep } from '../chain/plan.js';
import { agentSteps } from '../flow/children.js';
import { allSteps } from '../flow/forms.js';
import { actionPastReviews, withActionSteps } from './action-guards.js';
import { isBinding, isCommand, isReview, judgeCounts, most } from './judges.js';
import type { MissionState } from './state.js';

export type Vetted = { plan: PlanStep[] } | { declined: string };

/** Those who propose plans are not taught to write checks, so one that they keep stays one, with its command. */
function withChecks(proposed: readonly PlanStep[], own: readonly PlanStep[]): PlanStep[] {
  const checks = new Map(own.flatMap((step) => (step.kind === 'verification' ? [[step.step_id, step] as const] : [])));
  return proposed.map((step) => {
    const { reviews, run } = (step.kind === 'verification' && checks.get(step.step_id)) || {};
    const isKept = reviews?.every((id) => (step.reviews ?? step.depends_on).includes(id));
    return isKept ? { ...step, reviews: step.reviews ?? reviews, ...(run !== undefined && { run }) } : step;
  });
}

function conditionsIn(plan: readonly PlanStep[], prefix = ''): [path: string, when: string | undefined][] {
  return plan.flatMap(
    ({ step_id, when, steps = [] }) =>
      [[prefix + step_id, when], ...conditionsIn(steps, `${prefix}${step_id}/`)] as [string, string | undefined][],
  );
}

/**
 * A check cannot stand in for a review, which is independent, nor an agent for a command. A judge with a new condition
 * may never run.
 */
function easingOf(plan: readonly PlanStep[], own: readonly PlanStep[]): string | undefined {
  const conditions = new Map(conditionsIn(own));
  for (const isOfSort of [isBinding, isReview, isCommand]) {
    const before = judgeCounts(own, isOfSort);
    const after = judgeCounts(
      plan,
      (judge, path) => isOfSort(judge) && [undefined, conditions.get(path)].includes(judge.when),
    );
    const [eased] = [...after].find(([path, count]) => count < (before.get(path) ?? 0)) ?? [];
    if (eased !== undefined) return `"${eased}" would have fewer reviews.`;
    if (most(after) < most(before)) return 'it has fewer reviews.';
    const action = actionPastReviews({ plan, counts: after }, { plan: own, counts: before });
    if (action !== undefined) return `the action step "${action}" would wait for fewer reviews.`;
  }
  return undefined;
}

/** A proposal cannot take away a gate or a review that the mission's own plan has. */
export function vetProposal(proposed: readonly PlanStep[], own: readonly PlanStep[], params?: Params): Vetted {
  let plan: PlanStep[];
  try {
    plan = checkPlan(withActionSteps(withChecks(proposed, own), own), params);
  } catch (error) {
    return { declined: messageOf(error) };
  }
  const declined = easingOf(plan, own);
  return declined === undefined ? { plan } : { declined };
}

/**
 * An agent's proposal also cannot need more capabilities or reviewers than the mission's own plan, because a cycle that
 * no agent can do would never end.
 */
export function vetAgentsProposal(proposed: readonly PlanStep[], own: readonly PlanStep[], params?: Params): Vetted {
  const vetted = vetProposal(proposed, own, params);
  if ('declined' in vetted) return vetted;
  const known = new Set(['', ...agentSteps(own).map(({ profile }) => profile)]);
  const demanding = agentSteps(vetted.plan).find(({ profile }) => !known.has(profile));
  if (demanding) return { declined: `"${demanding.id}" has requirements that no step of the mission's own plan has.` };
  return most(judgeCounts(vetted.plan, isReview)) > most(judgeCounts(own, isReview))
    ? { declined: "it needs more reviewers than the mission's own plan." }
    : vetted;
}

/** A log's requirements are fixed by its first commit, so a later plan can use no feature beyond them. */
export function withinRequirements(
  vetted: Vetted,
  { charter }: Pick<MissionState, 'charter'>,
  features: Features = FEATURES,
): Vetted {
  if ('declined' in vetted) return vetted;
  const added = missingFeatures(requiredBy(features, { header: {}, steps: allSteps(vetted.plan) }), charter.requires);
  return added.length > 0 ? { declined: `it uses ${namedFeatures(added)}, which the mission began without.` } : vetted;
}
