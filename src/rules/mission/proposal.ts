/** Plans that agents and planners propose for a mission's next cycle. */
import { messageOf } from '../../errors.js';
import { FEATURES, type Features, missingFeatures, namedFeatures, requiredBy } from '../../protocol/features.js';
import { checkPlan } from '../chain/check-plan.js';
import { linkSteps } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import type { MissionState } from './state.js';

export type Vetted = { plan: PlanStep[] } | { declined: string };

/** The mission's own action steps stay as their creator wrote them. One that was left out is put last. */
function withActionSteps(proposed: readonly PlanStep[], own: readonly PlanStep[]): PlanStep[] {
  const steps = new Map(proposed.map((step) => [step.step_id, step]));
  const needed = new Set(proposed.flatMap(({ depends_on }) => depends_on));
  const last = [...steps.keys()].filter((id) => !needed.has(id));
  const kept = own
    .filter(({ action }) => action !== undefined)
    .map((step) => ({ ...step, reviews: undefined, depends_on: steps.get(step.step_id)?.depends_on ?? last }));
  return [...proposed.filter(({ step_id }) => !kept.some((step) => step.step_id === step_id)), ...kept];
}

function reviewCounts(plan: readonly PlanStep[]): Map<string, number> {
  return new Map([...linkSteps(plan).values()].map(({ id, reviews }) => [id, reviews.length]));
}

const mostReviews = (plan: readonly PlanStep[]): number =>
  [...reviewCounts(plan).values()].reduce((a, b) => Math.max(a, b), 0);

/** A proposal cannot take away a gate or a review that the mission's own plan has. */
export function vetProposal(proposed: readonly PlanStep[], own: readonly PlanStep[]): Vetted {
  let plan: PlanStep[];
  try {
    plan = checkPlan(withActionSteps(proposed, own));
  } catch (error) {
    return { declined: messageOf(error) };
  }
  const before = reviewCounts(own);
  const [eased] = [...reviewCounts(plan)].find(([id, count]) => count < (before.get(id) ?? 0)) ?? [];
  if (eased !== undefined) return { declined: `"${eased}" would have fewer reviews.` };
  return mostReviews(plan) < mostReviews(own) ? { declined: 'it has fewer reviews.' } : { plan };
}

/**
 * An agent's proposal also cannot need more capabilities or reviewers than the mission's own plan, because a cycle that
 * no agent can do would never end.
 */
export function vetAgentsProposal(proposed: readonly PlanStep[], own: readonly PlanStep[]): Vetted {
  const vetted = vetProposal(proposed, own);
  if ('declined' in vetted) return vetted;
  const known = new Set(['', ...[...linkSteps(own).values()].map(({ profile }) => profile)]);
  const demanding = [...linkSteps(vetted.plan).values()].find(({ profile }) => !known.has(profile));
  if (demanding) return { declined: `"${demanding.id}" has requirements that no step of the mission's own plan has.` };
  return mostReviews(vetted.plan) > mostReviews(own)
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
  const added = missingFeatures(requiredBy(features, { header: {}, steps: vetted.plan }), charter.requires);
  return added.length > 0 ? { declined: `it uses ${namedFeatures(added)}, which the mission began without.` } : vetted;
}
