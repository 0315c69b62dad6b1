/** Keeps a mission's own action steps in a proposed plan, together with whatever holds them back. */
import type { StepNode } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import { linkSiblings } from '../flow/children.js';
import { allSteps, judges } from '../flow/forms.js';
import { type Counts, isBinding } from './judges.js';

const hasAction = (step: PlanStep): boolean => allSteps([step]).some(({ action }) => action !== undefined);
const hasCondition = (step: PlanStep): boolean => allSteps([step]).some(({ when }) => when !== undefined);

/** A proposal may put reviews of its own in place of a review. Nothing can stand in for these. */
const isGuard = (outer: PlanStep): boolean =>
  allSteps([outer]).some(
    (step) =>
      [step.wait_for, step.sleep, step.when, step.repeat, step.run, step.action].some((one) => one !== undefined) ||
      (step.kind === 'verification' && isBinding(step)),
  );

/** All that a step waits for, with the reviews of those. */
function stepsBefore(last: StepNode): StepNode[] {
  const found = new Set([last]);
  for (const { needs } of found)
    for (const { on, until } of needs) for (const step of until === 'done' ? [on, ...on.group] : [on]) found.add(step);
  return [...found].slice(1);
}

/**
 * The guarded actions and all before them. Their dependencies stay too, since one more could undo a skip. Plain work takes
 * its description from the proposal, unless a condition may read its result.
 */
function guardedSteps(proposed: ReadonlyMap<string, PlanStep>, own: readonly PlanStep[]): Map<string, PlanStep> {
  const [guarded, verbatim] = [new Set<PlanStep>(), new Set<PlanStep>()];
  for (const node of linkSiblings(own).values()) {
    if (!hasAction(node.spec)) continue;
    const before = stepsBefore(node).map(({ spec }) => spec);
    const isConditional = [node.spec, ...before].some(hasCondition);
    if (!isConditional && !before.some(isGuard)) continue;
    for (const step of [node.spec, ...before]) {
      guarded.add(step);
      if (isConditional || isGuard(step) || judges(step)) verbatim.add(step);
    }
  }
  return new Map(
    [...guarded].map((step) => {
      const { description } = (!verbatim.has(step) && proposed.get(step.step_id)) || step;
      return [step.step_id, { ...step, description }];
    }),
  );
}

/** Action steps, and the groups around them, stay as written. One with no guard goes where it is proposed, or else last. */
export function withActionSteps(proposed: readonly PlanStep[], own: readonly PlanStep[]): PlanStep[] {
  const steps = new Map(proposed.map((step) => [step.step_id, step]));
  const needed = new Set(proposed.flatMap(({ depends_on }) => depends_on));
  const last = [...steps.keys()].filter((id) => !needed.has(id));
  const guarded = guardedSteps(steps, own);
  const kept = own.flatMap((step) => {
    const depends_on = steps.get(step.step_id)?.depends_on ?? last;
    return guarded.get(step.step_id) ?? (hasAction(step) ? { ...step, reviews: undefined, depends_on } : []);
  });
  const keptIds = new Set(kept.map(({ step_id }) => step_id));
  return [...proposed.filter(({ step_id }) => !keptIds.has(step_id)), ...kept];
}

/** The judges of the best judged work before an action, and of the worst judged work that it is given. */
function scrutinyOf(action: StepNode, counts: Counts): { best: number; worst: number } {
  const countOf = ({ id }: StepNode): number => counts.get(id) ?? 0;
  const given = action.needs.flatMap(({ on }) => (on.subjects.length > 0 ? on.subjects : on)).map(countOf);
  return {
    best: stepsBefore(action).reduce((most, step) => Math.max(most, countOf(step)), 0),
    worst: given.reduce((least, count) => Math.min(least, count), given[0] ?? 0),
  };
}

interface Judged {
  readonly plan: readonly PlanStep[];
  readonly counts: Counts;
}

/** An action that would no longer wait for the reviews that it waits for in the mission's own plan. */
export function actionPastReviews(next: Judged, own: Judged): string | undefined {
  const graph = linkSiblings(next.plan);
  for (const action of linkSiblings(own.plan).values()) {
    const moved = hasAction(action.spec) && graph.get(action.id);
    if (!moved) continue;
    const [was, is] = [scrutinyOf(action, own.counts), scrutinyOf(moved, next.counts)];
    const awaited = new Set(stepsBefore(moved).map(({ id }) => id));
    const passesOne = stepsBefore(action).some(({ id }) => own.counts.get(id) && graph.has(id) && !awaited.has(id));
    if (passesOne || is.best < was.best || is.worst < was.worst) return action.id;
  }
  return undefined;
}
