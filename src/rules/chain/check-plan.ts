/** Refuses a plan that could never finish, and works out what each review judges. */
import { SocietyError } from '../../errors.js';
import { linkSteps, type StepNode } from './graph.js';
import type { PlanStep } from './plan.js';

const CYCLE_STEPS_SHOWN = 12;

function refuse(message: string): never {
  throw new SocietyError('invalid_plan', message);
}

/** Dependencies first. If there is a cycle, its members instead, each waiting for the next. */
function sortOrCycle<T>(all: Iterable<T>, waitsFor: (item: T) => readonly T[]): { order: T[]; cycle?: T[] } {
  const finished = new Set<T>();
  const onPath = new Set<T>();
  // An explicit stack, because a plan can be 25,000 steps deep.
  const path: { item: T; rest: Iterator<T> }[] = [{ item: undefined as T, rest: all[Symbol.iterator]() }];
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const next = top.rest.next();
    if (next.done) {
      path.pop();
      if (onPath.delete(top.item)) finished.add(top.item);
    } else if (onPath.has(next.value)) {
      const items = path.map(({ item }) => item);
      return { order: [], cycle: items.slice(items.indexOf(next.value)) };
    } else if (!finished.has(next.value)) {
      onPath.add(next.value);
      path.push({ item: next.value, rest: waitsFor(next.value)[Symbol.iterator]() });
    }
  }
  return { order: [...finished] };
}

function describeCycle(ids: string[]): string {
  const shown = ids.slice(0, CYCLE_STEPS_SHOWN).map((id) => `"${id}"`);
  return [...shown, ...(ids.length > shown.length ? ['…'] : []), shown[0]].join(' → ');
}

const namedBy = (step: PlanStep): string[] => [...step.depends_on, ...(step.reviews ?? [])];

function indexById(steps: readonly PlanStep[]): Map<string, PlanStep> {
  const byId = new Map<string, PlanStep>();
  for (const step of steps) {
    if (byId.has(step.step_id)) refuse(`step "${step.step_id}": duplicate step_id. Give each step its own.`);
    byId.set(step.step_id, { ...step, depends_on: [...new Set(step.depends_on)] });
  }
  for (const step of steps) {
    const unknown = namedBy(step).find((id) => !byId.has(id));
    if (unknown !== undefined) {
      const field = step.depends_on.includes(unknown) ? 'depends_on' : 'reviews';
      refuse(`step "${step.step_id}": ${field} names an unknown step, "${unknown}".`);
    }
    if (step.kind !== 'review' && step.reviews) {
      refuse(`step "${step.step_id}": only a review has "reviews". Set kind to review, or use depends_on.`);
    }
    if (step.kind === 'review' && step.edits) {
      refuse(`step "${step.step_id}": a review cannot have "edits". It asks the author for a revision instead.`);
    }
    if (step.kind === 'review' && (step.reviews ?? step.depends_on).length === 0) {
      refuse(`step "${step.step_id}": a review needs something to review. Give it depends_on or reviews.`);
    }
  }
  return byId;
}

/** Those of a step's dependencies that none of its other dependencies builds on. */
function latestDependencies(step: PlanStep, parentsOf: (id: string) => string[], rank: Map<string, number>): string[] {
  const rankOf = (id: string): number => rank.get(id) ?? 0;
  const earliest = step.depends_on.reduce((least, id) => Math.min(least, rankOf(id)), Number.POSITIVE_INFINITY);
  const builtOn = new Set(step.depends_on.flatMap(parentsOf));
  for (const id of builtOn) if (rankOf(id) > earliest) for (const parent of parentsOf(id)) builtOn.add(parent);
  return step.depends_on.filter((id) => !builtOn.has(id));
}

/** A group stands for the moment at which its members complete, which waits for every one of them. */
function refuseDeadlock(steps: PlanStep[]): void {
  const { cycle } = sortOrCycle<StepNode | StepNode[]>(linkSteps(steps).values(), (item) =>
    Array.isArray(item)
      ? item
      : item.needs.map(({ on, until }) => (until === 'done' && on.group.length > 0 ? on.group : on)),
  );
  if (!cycle) return;
  const ids = cycle.flatMap((item) => (Array.isArray(item) ? [] : [item.id]));
  refuse(
    `the reviews would deadlock in a cycle: ${describeCycle(ids)}. A step cannot build on work whose review waits ` +
      'for that step. Review the earlier work separately, or review only the last step.',
  );
}

/** The plan as it is stored, with `reviews` filled in. Throws `invalid_plan`. */
export function checkPlan(steps: readonly PlanStep[]): PlanStep[] {
  const byId = indexById(steps);
  const stepOf = (id: string): PlanStep => byId.get(id) as PlanStep;
  const parentsOf = (id: string): string[] => namedBy(stepOf(id));

  const { order, cycle } = sortOrCycle(byId.keys(), parentsOf);
  if (cycle) refuse(`the steps form a cycle: ${describeCycle(cycle)}. Remove one of these dependencies.`);

  const rank = new Map(order.map((id, at) => [id, at]));
  for (const step of order.map(stepOf)) {
    if (step.kind !== 'review') continue;
    const judged = step.reviews ?? latestDependencies(step, parentsOf, rank);
    // A review of a review shares its subjects, and still comes after it.
    const earlierReviews = judged.filter((id) => stepOf(id).kind === 'review');
    step.depends_on = [...new Set([...step.depends_on, ...earlierReviews])];
    step.reviews = [...new Set(judged.flatMap((id) => stepOf(id).reviews ?? id))];
  }

  const plan = [...byId.values()];
  refuseDeadlock(plan);
  return plan;
}
