/** How a new plan takes the place of the unfinished steps of one that got stuck. */
import { SocietyError } from '../../errors.js';
import { LIMITS } from '../../protocol/limits.js';
import type { PlanStep } from './plan.js';

const SUFFIX_CHARS = 10;

export interface EarlierPlan {
  /** Of all its steps. */
  readonly ids: readonly string[];
  readonly done: string[];
  /** The steps that are being replaced. */
  readonly left: readonly PlanStep[];
}

/** A failure must not become a way round a gate or a review. */
function requireSameChecks(left: readonly PlanStep[], steps: readonly PlanStep[]): void {
  for (const { action, kind, reviews } of left) {
    const lacksAction = action !== undefined && !steps.some((step) => step.action === action);
    const lacksReview = kind === 'review' && !steps.some((step) => step.kind === 'review');
    const lacksCheck = reviews !== undefined && !steps.some((step) => step.reviews);
    if (lacksAction) throw new SocietyError('invalid_plan', `The new plan has no step with the action ${action}.`);
    if (lacksReview) throw new SocietyError('invalid_plan', 'The new plan leaves out the review.');
    if (lacksCheck) throw new SocietyError('invalid_plan', 'The new plan leaves out the check. Add a review.');
  }
}

/** A new step needs an ID of its own, because its idempotency key is derived from the ID. */
function newIds(old: ReadonlySet<string>, steps: readonly PlanStep[]): Map<string, string> {
  const taken = new Set([...old, ...steps.map(({ step_id }) => step_id)]);
  const renamed = new Map<string, string>();
  for (const { step_id } of steps.filter((step) => old.has(step.step_id))) {
    const stem = [...step_id].slice(0, LIMITS.stepIdChars - SUFFIX_CHARS).join('');
    let number = 2;
    while (taken.has(`${stem}-${number}`)) number++;
    taken.add(`${stem}-${number}`);
    renamed.set(step_id, `${stem}-${number}`);
  }
  return renamed;
}

/** The steps to add. The first of them depend on all that are done. */
export function continuationOf({ ids, done, left }: EarlierPlan, steps: readonly PlanStep[]): PlanStep[] {
  requireSameChecks(left, steps);
  const renamed = newIds(new Set(ids), steps);
  const rename = (id: string): string => renamed.get(id) ?? id;
  return steps.map(({ step_id, depends_on, reviews, ...step }) => {
    const needs = depends_on.length > 0 || reviews ? depends_on.map(rename) : done;
    return { ...step, step_id: rename(step_id), depends_on: needs, reviews: reviews?.map(rename) };
  });
}
