/** From the steps that a caller wrote to a checked plan, and from a half-done plan to what is left of it. */
import type { StepInput } from '../../operations/shapes.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import type { GivenStep } from './options.js';
import { isFinished, type TrackedStep } from './state.js';

/** Neighbours marked `parallel` form one stage: each follows the stage before, and the next stage waits for them all. */
export function orderedPlan(given: readonly GivenStep[]): PlanStep[] {
  let stageBefore: string[] = [];
  let stage: string[] = [];
  const steps = given.map(({ parallel, executor, depends_on, ...step }, at) => {
    if (!(parallel && given[at - 1]?.parallel)) [stageBefore, stage] = [stage, []];
    stage.push(step.step_id);
    return { ...step, depends_on: depends_on ?? stageBefore };
  });
  return checkPlan(steps);
}

/** The unfinished steps, as a plan of their own. */
export function remainderOf(steps: readonly TrackedStep[]): PlanStep[] {
  const left = steps.filter((step) => !isFinished(step)).map(({ spec }) => spec);
  const ids = new Set(left.map(({ step_id }) => step_id));
  const isLeft = (id: string): boolean => ids.has(id);
  return left.map((spec) => ({
    ...spec,
    depends_on: spec.depends_on.filter(isLeft),
    reviews: spec.reviews?.filter(isLeft),
  }));
}

/** A step's inputs in the whole plan: `fromChain`, and those that finished before that chain began. */
export function inputsOf(
  steps: ReadonlyMap<string, TrackedStep>,
  stepId: string,
  fromChain: readonly StepInput[],
): StepInput[] {
  const spec = steps.get(stepId)?.spec;
  const direct = new Set([...(spec?.depends_on ?? []), ...(spec?.reviews ?? [])]);
  const known = new Map(fromChain.map((input) => [input.step_id, input]));
  const saved = (step_id: string): StepInput[] => {
    const progress = steps.get(step_id)?.progress;
    return progress?.status === 'done' && progress.result ? [{ step_id, ...structuredClone(progress.result) }] : [];
  };
  return [...direct].flatMap((id) => {
    const input = known.get(id);
    if (input) return [input];
    const subjects = (steps.get(id)?.spec.reviews ?? []).filter((subject) => !direct.has(subject)).flatMap(saved);
    return saved(id).map((earlier) => (subjects.length > 0 ? { ...earlier, subjects } : earlier));
  });
}
