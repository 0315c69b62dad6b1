/** Plans that agents and planners propose for a mission's next cycle. */
import { messageOf } from '../../errors.js';
import { FEATURES, type Features, missingFeatures, namedFeatures, requiredBy } from '../../protocol/features.js';
import type { Params } from '../../values/params.js';
import { checkPlan } from '../chain/check-plan.js';
import type { PlanStep } from '../chain/plan.js';
import { agentSteps, linkSiblings } from '../flow/children.js';
import { allSteps, lastStepsOf } from '../flow/forms.js';
import { GENERAL_TEMPLATES } from '../templates.js';
import type { MissionState } from './state.js';

export type Vetted = { plan: PlanStep[] } | { declined: string };

/** The mission's own action steps, and the groups around them, stay as written. One that was left out is put last. */
function withActionSteps(proposed: readonly PlanStep[], own: readonly PlanStep[]): PlanStep[] {
  const steps = new Map(proposed.map((step) => [step.step_id, step]));
  const needed = new Set(proposed.flatMap(({ depends_on }) => depends_on));
  const last = [...steps.keys()].filter((id) => !needed.has(id));
  const kept = own
    .filter((step) => allSteps([step]).some(({ action }) => action !== undefined))
    .map((step) => ({ ...step, reviews: undefined, depends_on: steps.get(step.step_id)?.depends_on ?? last }));
  return [...proposed.filter(({ step_id }) => !kept.some((step) => step.step_id === step_id)), ...kept];
}

/** Those who propose plans are not taught to write checks, so one that they keep stays one, with its command. */
function withChecks(proposed: readonly PlanStep[], own: readonly PlanStep[]): PlanStep[] {
  const checks = new Map(own.flatMap((step) => (step.kind === 'verification' ? [[step.step_id, step] as const] : [])));
  return proposed.map((step) => {
    const { reviews, run } = (step.kind === 'verification' && checks.get(step.step_id)) || {};
    const isKept = reviews?.every((id) => (step.reviews ?? step.depends_on).includes(id));
    return isKept ? { ...step, reviews: step.reviews ?? reviews, ...(run !== undefined && { run }) } : step;
  });
}

/** A template's check is only a default, which a later plan may do without. One that the creator wrote must stay. */
const BUILT_IN = new Set(GENERAL_TEMPLATES.flatMap(({ steps }) => steps.map(({ description }) => description)));
const isReview = ({ kind }: PlanStep): boolean => kind === 'review';
const isCommand = ({ run }: PlanStep): boolean => run !== undefined;
const isBinding = (judge: PlanStep): boolean => isReview(judge) || !BUILT_IN.has(judge.description);

type Counts = Map<string, number>;

/** How many judges that `count` each step has, by its path. A group has as many as the least of its last steps. */
function judgeCounts(
  plan: readonly PlanStep[],
  counts: (judge: PlanStep, path: string) => boolean,
  prefix = '',
): Counts {
  const all: Counts = new Map();
  for (const { id, spec, reviews } of linkSiblings(plan).values()) {
    const path = prefix + id;
    const inner = spec.steps && judgeCounts(spec.steps, counts, `${path}/`);
    const ofLast = spec.steps && lastStepsOf(spec.steps).map((last) => inner?.get(`${path}/${last}`) ?? 0);
    const own = reviews.filter((judge) => counts(judge.spec, prefix + judge.id)).length;
    all.set(path, ofLast ? ofLast.reduce((a, b) => Math.min(a, b), ofLast[0] ?? 0) : own);
    for (const [below, count] of inner ?? []) all.set(below, count);
  }
  return all;
}

const most = (counts: Counts): number => [...counts.values()].reduce((a, b) => Math.max(a, b), 0);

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
