/** How well the steps of a plan are judged, for comparing a proposed plan with the mission's own. */
import type { PlanStep } from '../chain/plan.js';
import { linkSiblings } from '../flow/children.js';
import { lastStepsOf } from '../flow/forms.js';
import { GENERAL_TEMPLATES } from '../templates.js';

/** A template's check is only a default, which a later plan may do without. One that the creator wrote must stay. */
const BUILT_IN = new Set(GENERAL_TEMPLATES.flatMap(({ steps }) => steps.map(({ description }) => description)));
export const isReview = ({ kind }: PlanStep): boolean => kind === 'review';
export const isCommand = ({ run }: PlanStep): boolean => run !== undefined;
export const isBinding = (judge: PlanStep): boolean => isReview(judge) || !BUILT_IN.has(judge.description);

export type Counts = Map<string, number>;

/** How many judges that `count` each step has, by its path. A group has as many as the least of its last steps. */
export function judgeCounts(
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

export const most = (counts: Counts): number => [...counts.values()].reduce((a, b) => Math.max(a, b), 0);
