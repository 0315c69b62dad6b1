/** The order of sibling steps: what each review judges, and whether the steps and their reviews can all finish. */
import { linkSiblings } from '../flow/children.js';
import { innerFormOf, judges, namedBy } from '../flow/forms.js';
import { type Level, PlanFault } from '../flow/plan-fault.js';
import { type Graph, isJudge, type StepNode } from './graph.js';
import type { PlanStep } from './plan.js';

const CYCLE_STEPS_SHOWN = 12;

export type ById = Map<string, PlanStep>;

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

/** Those of some steps that none of the others builds on. */
function latestOf(ids: string[], parentsOf: (id: string) => string[], rank: Map<string, number>): string[] {
  const rankOf = (id: string): number => rank.get(id) ?? 0;
  const earliest = ids.reduce((least, id) => Math.min(least, rankOf(id)), Number.POSITIVE_INFINITY);
  const builtOn = new Set(ids.flatMap(parentsOf));
  for (const id of builtOn) if (rankOf(id) > earliest) for (const parent of parentsOf(id)) builtOn.add(parent);
  return ids.filter((id) => !builtOn.has(id));
}

/** Fills in what each review judges, and returns the steps with dependencies first. */
export function resolveReviews(byId: ById, level: Level): PlanStep[] {
  const stepOf = (id: string): PlanStep => byId.get(id) as PlanStep;
  const parentsOf = (id: string): string[] => namedBy(stepOf(id)).filter((parent) => byId.has(parent));
  const isWork = (id: string): boolean => byId.has(id) && !['signal', 'sleep'].includes(innerFormOf(stepOf(id)));

  const { order, cycle } = sortOrCycle(byId.keys(), parentsOf);
  if (cycle) {
    const message = `the steps form a cycle: ${describeCycle(cycle)}. Remove one of these dependencies.`;
    throw new PlanFault(message, [...level.pathOf(stepOf(cycle[0] as string)), 'depends_on']);
  }
  const rank = new Map(order.map((id, at) => [id, at]));
  for (const step of order.map(stepOf).filter(judges)) {
    const judged = step.reviews ?? latestOf(step.depends_on.filter(isWork), parentsOf, rank);
    if (judged.length === 0)
      throw level.fault(step, 'depends_on', "none of its dependencies is an agent's work beside it. Give it reviews.");
    // A review of a review shares its subjects, and still comes after it.
    step.depends_on = [...new Set([...step.depends_on, ...judged.filter((id) => judges(stepOf(id)))])];
    step.reviews = [...new Set(judged.flatMap((id) => stepOf(id).reviews ?? id))];
  }
  return order.map(stepOf);
}

/** The work that a review has before it, itself or through the reviews that it follows and completes with. */
function workBehind(review: StepNode): StepNode[] {
  const behind = new Set([review]);
  for (const { needs } of behind) for (const { on, until } of needs) if (until === 'submitted') behind.add(on);
  return [...behind].filter((step) => !isJudge(step));
}

const reviewsFollowedBy = ({ needs }: StepNode): StepNode[] =>
  needs.flatMap(({ on, until }) => (until === 'done' && isJudge(on) ? on : []));

/** A review of a step that expands approves the steps to come, so what follows the review also waits for those. */
export function awaitExpansions(steps: readonly PlanStep[]): void {
  if (!steps.some(({ expands }) => expands)) return;
  const graph = linkSiblings(steps);
  for (const step of steps) {
    const work = reviewsFollowedBy(graph.get(step.step_id) as StepNode).flatMap(workBehind);
    step.depends_on = [...new Set([...step.depends_on, ...work.flatMap(({ id, spec }) => (spec.expands ? id : []))])];
  }
}

/** A review that its condition skips is done at once, and what follows it would get work that may yet be sent back. */
export function refuseUnapprovedInput(graph: Graph, byId: ById, level: Level): void {
  for (const step of graph.values()) {
    const conditional = reviewsFollowedBy(step).filter(({ spec }) => spec.when !== undefined);
    if (conditional.length === 0) continue;
    const awaited = new Set(step.needs.flatMap(({ on }) => (conditional.includes(on) ? [] : [on, ...on.subjects])));
    for (const review of conditional) {
      const hasOtherReviews = review.group.some((other) => isJudge(other) && !conditional.includes(other));
      const work = hasOtherReviews && workBehind(review).find((one) => !awaited.has(one));
      if (!work) continue;
      const message = `"${review.id}" may be skipped while "${work.id}" is still under review. Add "${work.id}" to depends_on too.`;
      throw level.fault(byId.get(step.id) as PlanStep, 'depends_on', message);
    }
  }
}

/** A group stands for the moment at which its members complete, which waits for every one of them. */
export function refuseDeadlock(graph: Graph, level: Level): void {
  const { cycle } = sortOrCycle<StepNode | StepNode[]>(graph.values(), (item) =>
    Array.isArray(item)
      ? item
      : item.needs.map(({ on, until }) => (until === 'done' && on.group.length > 0 ? on.group : on)),
  );
  if (!cycle) return;
  const steps = cycle.flatMap((item) => (Array.isArray(item) ? [] : [item]));
  throw new PlanFault(
    `the reviews would deadlock in a cycle: ${describeCycle(steps.map(({ id }) => id))}. A step cannot build on work ` +
      'whose review waits for that step. Review the earlier work separately, or review only the last step.',
    level.pathOf((steps[0] as StepNode).spec),
  );
}
