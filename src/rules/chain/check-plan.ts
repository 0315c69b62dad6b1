/** Refuses a plan that could never finish, and brings it to the form in which it is stored. */
import { didYouMean } from '../../near-names.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Names } from '../../values/check-expression.js';
import type { Params } from '../../values/params.js';
import { checkOpening, checkUntil, NO_STEP, Visibility } from '../flow/check-expressions.js';
import { checkFields } from '../flow/check-fields.js';
import { linkSiblings } from '../flow/children.js';
import { allSteps, formOf, innerFormOf, judges, namedBy } from '../flow/forms.js';
import { moveReviews } from '../flow/move-reviews.js';
import { Level, PlanFault } from '../flow/plan-fault.js';
import { type Graph, isJudge, type StepNode } from './graph.js';
import type { PlanStep } from './plan.js';

const CYCLE_STEPS_SHOWN = 12;
const LAST_INDEX = `[${LIMITS.stepsPerChain - 1}]`;

type ById = Map<string, PlanStep>;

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

/** The longest ID that the step, or one of its items or rounds, can have in a chain. */
function longestIdOf({ step_id, for_each, repeat }: PlanStep, { prefix }: Level): string {
  return `${prefix}${step_id}${for_each === undefined ? '' : LAST_INDEX}${repeat ? LAST_INDEX : ''}`;
}

const hasChildren = (step: PlanStep): boolean =>
  step.for_each !== undefined || Boolean(step.repeat ?? step.steps ?? step.expands);

function indexById(steps: readonly PlanStep[], level: Level): ById {
  const byId: ById = new Map();
  for (const step of steps) {
    if (byId.has(step.step_id)) throw level.fault(step, 'step_id', 'duplicate step_id. Give each step its own.');
    byId.set(step.step_id, step);
  }
  for (const step of steps) {
    if ([...longestIdOf(step, level)].length > LIMITS.stepIdChars) {
      const limit = `the limit of ${LIMITS.stepIdChars} characters`;
      throw level.fault(step, 'step_id', `with its groups and numbers, its ID could pass ${limit}. Use shorter IDs.`);
    }
    for (const { index } of step.step_id.matchAll(/[/[]/g)) {
      const parent = byId.get(step.step_id.slice(0, index));
      if (parent && hasChildren(parent))
        throw level.fault(step, 'step_id', `a child of "${parent.step_id}" could get this ID. Choose another.`);
    }
  }
  return byId;
}

/** A step inside a group may also depend on what the group depends on. */
function checkNames(step: PlanStep, byId: ById, outer: Names, level: Level): void {
  for (const id of namedBy(step)) {
    if (byId.has(id)) continue;
    const field = step.reviews?.includes(id) ? 'reviews' : 'depends_on';
    const found = outer.step(id);
    if ('output' in found && field === 'depends_on') continue;
    const isOutside = 'output' in found || !found.fault.startsWith(NO_STEP);
    const remedy = field === 'reviews' ? 'A review judges only its siblings.' : "Add it to the group's depends_on too.";
    const message = isOutside
      ? `"${id}", which is outside its group. ${remedy}`
      : `an unknown step, "${id}".${didYouMean(id, byId.keys())}`;
    throw level.fault(step, field, `${field} names ${message}`);
  }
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
function resolveReviews(byId: ById, level: Level): PlanStep[] {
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
function awaitExpansions(steps: readonly PlanStep[]): void {
  if (!steps.some(({ expands }) => expands)) return;
  const graph = linkSiblings(steps);
  for (const step of steps) {
    const work = reviewsFollowedBy(graph.get(step.step_id) as StepNode).flatMap(workBehind);
    step.depends_on = [...new Set([...step.depends_on, ...work.flatMap(({ id, spec }) => (spec.expands ? id : []))])];
  }
}

/** A review that its condition skips is done at once, and what follows it would get work that may yet be sent back. */
function refuseUnapprovedInput(graph: Graph, byId: ById, level: Level): void {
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
function refuseDeadlock(graph: Graph, level: Level): void {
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

function levelInside(group: PlanStep, level: Level): Level {
  return new Level(group.steps ?? [], [...level.pathOf(group), 'steps'], `${longestIdOf(group, level)}/`);
}

/** Puts each review beside the work that it judges. `ordered` is what `resolveReviews` returned. */
function arrange(byId: ById, ordered: PlanStep[], level: Level): PlanStep[] {
  const hosts = moveReviews(byId, ordered, level);
  for (const id of hosts) {
    const host = byId.get(id) as PlanStep;
    const inside = levelInside(host, level);
    const inner = indexById(host.steps ?? [], inside);
    host.steps = arrange(inner, resolveReviews(inner, inside), inside);
  }
  const steps = [...byId.values()];
  awaitExpansions(steps);
  const graph = linkSiblings(steps);
  refuseDeadlock(graph, level);
  refuseUnapprovedInput(graph, byId, level);
  return steps;
}

function checkLevel(written: readonly PlanStep[], outer: Names, level: Level): PlanStep[] {
  const steps = written.map((step) => checkFields(step, level));
  const byId = indexById(steps, level);
  for (const step of steps) checkNames(step, byId, outer, level);
  const ordered = resolveReviews(byId, level);

  let graph: Graph | undefined;
  const isReviewedWith = (reader: PlanStep, id: string): boolean => {
    if (!judges(reader)) return false;
    graph ??= linkSiblings(steps);
    return graph.get(reader.step_id)?.group === graph.get(id)?.group;
  };
  const visibility = new Visibility(byId, isReviewedWith, outer);
  for (const step of ordered) {
    if (formOf(step) === 'agent' && step.when === undefined) continue;
    const names = checkOpening(step, visibility.namesAt(step), level);
    const inner = step.params ? namesAtTop(step.params, names.item) : names;
    if (step.steps) step.steps = checkLevel(step.steps, inner, levelInside(step, level));
    checkUntil(step, names, level);
  }
  return arrange(byId, ordered, level);
}

function namesAtTop(params: Params, item: Names['item']): Names {
  return { params, item, step: (id) => ({ fault: `${NO_STEP} "${id}".` }) };
}

/** The plan as it is stored. Throws a `PlanFault`. The last argument is for the steps that a result adds. */
export function checkPlan(
  steps: readonly PlanStep[],
  params: Params = {},
  { item, prefix = '' }: { item?: Names['item']; prefix?: string } = {},
): PlanStep[] {
  const plan = checkLevel(steps, namesAtTop(params, item), new Level(steps, ['steps'], prefix));
  if (allSteps(plan).length <= LIMITS.stepsPerChain) return plan;
  throw new PlanFault(`a plan is limited to ${LIMITS.stepsPerChain} steps, those in groups included.`, ['steps']);
}
