/** What a step is made of, as far as its plan alone can say. */
import type { PlanStep } from '../chain/plan.js';

/** An agent does a step of the first form. The leader runs the others, which take no worker's slot. */
export type Form = 'agent' | 'fan_out' | 'repeat' | 'group' | 'signal' | 'sleep';

/** A step with several of these fields has the first form, and passes the other fields on to its children. */
export function formOf(step: PlanStep): Form {
  if (step.for_each !== undefined) return 'fan_out';
  if (step.repeat) return 'repeat';
  if (step.steps) return 'group';
  if (step.wait_for !== undefined) return 'signal';
  return step.sleep === undefined ? 'agent' : 'sleep';
}

/** The form of each item or round of a step, or its own if it has none. */
export const innerFormOf = (step: PlanStep): Form => formOf({ ...step, for_each: undefined, repeat: undefined });

/** A review, or a verification that names its subjects. Either can send work back. */
export const judges = ({ kind, reviews }: Pick<PlanStep, 'kind' | 'reviews'>): boolean =>
  kind === 'review' || reviews !== undefined;

export const namedBy = (step: PlanStep): string[] => [...step.depends_on, ...(step.reviews ?? [])];

/** Those inside groups too, each after its group. */
export function allSteps(steps: readonly PlanStep[]): PlanStep[] {
  return steps.flatMap((step) => (step.steps ? [step, ...allSteps(step.steps)] : step));
}

/** The IDs of the steps that give a group its result: those on which nothing builds, with reviews left aside. */
export function lastStepsOf(steps: readonly PlanStep[]): string[] {
  const byId = new Map(steps.map((step) => [step.step_id, step]));
  const work = steps.filter((step) => !judges(step));
  const builtOn = new Set(work.flatMap(namedBy));
  for (const id of builtOn) {
    const step = byId.get(id);
    if (step) for (const earlier of namedBy(step)) builtOn.add(earlier);
  }
  return work.map(({ step_id }) => step_id).filter((id) => !builtOn.has(id));
}
