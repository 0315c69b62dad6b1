/** Plans that agents and planners propose for a mission's next cycle. */
import { messageOf } from '../../errors.js';
import { FEATURES, type Features, missingFeatures, namedFeatures, requiredBy } from '../../protocol/features.js';
import { checkPlan } from '../chain/check-plan.js';
import { isReview, linkSteps, type StepNode } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import { GENERAL_TEMPLATES } from '../templates.js';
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

/** Those who propose plans are not taught to write checks, so a check that they keep as a verification stays one. */
function withChecks(proposed: readonly PlanStep[], own: readonly PlanStep[]): PlanStep[] {
  const checks = new Map(own.flatMap((step) => (step.kind === 'verification' ? [[step.step_id, step] as const] : [])));
  return proposed.map((step) => {
    const reviews = step.kind === 'verification' && !step.reviews ? checks.get(step.step_id)?.reviews : undefined;
    return reviews?.every((id) => step.depends_on.includes(id)) ? { ...step, reviews } : step;
  });
}

/** A template's check is only a default, which a later plan may do without. One that the creator wrote must stay. */
const BUILT_IN = new Set(GENERAL_TEMPLATES.flatMap(({ steps }) => steps.map(({ description }) => description)));
const isBinding = (judge: StepNode): boolean => isReview(judge) || !BUILT_IN.has(judge.spec.description);

function reviewCounts(plan: readonly PlanStep[], counts: typeof isReview): Map<string, number> {
  return new Map([...linkSteps(plan).values()].map(({ id, reviews }) => [id, reviews.filter(counts).length]));
}

const mostReviews = (plan: readonly PlanStep[], counts: typeof isReview): number =>
  [...reviewCounts(plan, counts).values()].reduce((a, b) => Math.max(a, b), 0);

/** A proposal cannot take away a gate or a review that the mission's own plan has. */
export function vetProposal(proposed: readonly PlanStep[], own: readonly PlanStep[]): Vetted {
  let plan: PlanStep[];
  try {
    plan = checkPlan(withActionSteps(withChecks(proposed, own), own));
  } catch (error) {
    return { declined: messageOf(error) };
  }
  // Reviews are also counted alone, since a check, which the author may do, is no substitute for one.
  for (const counts of [isBinding, isReview]) {
    const before = reviewCounts(own, counts);
    const [eased] = [...reviewCounts(plan, counts)].find(([id, count]) => count < (before.get(id) ?? 0)) ?? [];
    if (eased !== undefined) return { declined: `"${eased}" would have fewer reviews.` };
    if (mostReviews(plan, counts) < mostReviews(own, counts)) return { declined: 'it has fewer reviews.' };
  }
  return { plan };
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
  return mostReviews(vetted.plan, isReview) > mostReviews(own, isReview)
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
