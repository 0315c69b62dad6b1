/**
 * A review of a fan-out, a repeat or a group moves inside it, and judges each item or round on its own. The children are
 * final one by one, so a review that stayed outside could send nothing back.
 */
import type { PlanStep } from '../chain/plan.js';
import { formOf, innerFormOf, lastStepsOf } from './forms.js';
import type { Level } from './plan-fault.js';

/** A step whose items or rounds are single steps gets a group for each, with that step under the same name. */
function asGroup(step: PlanStep): PlanStep & { steps: PlanStep[] } {
  if (step.steps) return { ...step, steps: step.steps };
  const { step_id, depends_on, for_each, max_parallel, repeat, when, ...body } = step;
  const steps = [{ step_id, depends_on: [], ...body }];
  return { step_id, description: '', kind: 'task', depends_on, for_each, max_parallel, repeat, when, steps };
}

function withReview(subject: PlanStep, review: PlanStep, level: Level): PlanStep {
  const refuse = (why: string, remedy: string) =>
    level.fault(review, 'step_id', `it would run inside "${subject.step_id}", which it reviews, but ${why}. ${remedy}`);
  const form = innerFormOf(subject);
  if (form === 'signal' || form === 'sleep')
    throw level.fault(review, 'step_id', `"${subject.step_id}" has no work to review, since no agent does it.`);
  if (review.reviews?.length !== 1) throw refuse('it judges other steps too', 'Give those a review of their own.');

  const group = asGroup(subject);
  const inside = new Set(group.steps.map(({ step_id }) => step_id));
  const moved = new Set(group.steps.filter(({ reviews }) => reviews).map(({ step_id }) => step_id));
  const depends_on = review.depends_on.filter((id) => id !== subject.step_id);
  const outside = depends_on.filter((id) => !moved.has(id));
  const clash = [...inside].find((id) => id === review.step_id || outside.includes(id) || review.when?.includes(id));
  if (clash !== undefined) throw refuse(`the name "${clash}" means another step there`, 'Rename one of the two.');
  if (group.params && (review.when !== undefined || outside.length > 0))
    throw refuse('a used plan sees nothing outside it', 'Take away its condition and its other dependencies.');

  const steps = [...group.steps, { ...review, depends_on, reviews: lastStepsOf(group.steps) }];
  return { ...group, steps, depends_on: [...new Set([...group.depends_on, ...outside])] };
}

/** `steps` have their `reviews` filled in, and come with dependencies first. Returns the IDs of the steps that took one in. */
export function moveReviews(byId: Map<string, PlanStep>, steps: readonly PlanStep[], level: Level): Set<string> {
  const movedInto = new Map<string, string>();
  for (const review of steps) {
    const subject = review.reviews?.map((id) => byId.get(id) as PlanStep).find((step) => formOf(step) !== 'agent');
    if (!subject) continue;
    const depends_on = review.depends_on.map((id) =>
      movedInto.get(id) === subject.step_id ? id : (movedInto.get(id) ?? id),
    );
    byId.set(subject.step_id, withReview(subject, { ...review, depends_on }, level));
    byId.delete(review.step_id);
    movedInto.set(review.step_id, subject.step_id);
  }
  if (movedInto.size > 0) for (const [id, step] of byId) byId.set(id, redirected(step, movedInto));
  return new Set(movedInto.values());
}

/** What waited for a review that has moved now waits for the step that holds it. */
function redirected(step: PlanStep, movedInto: ReadonlyMap<string, string>): PlanStep {
  const depends_on = [...new Set(step.depends_on.map((id) => movedInto.get(id) ?? id))];
  if (!step.steps || step.params) return { ...step, depends_on };
  const unshadowed = new Map(movedInto);
  for (const { step_id } of step.steps) unshadowed.delete(step_id);
  return { ...step, depends_on, steps: step.steps.map((inner) => redirected(inner, unshadowed)) };
}
