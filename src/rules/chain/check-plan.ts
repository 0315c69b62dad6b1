/** Refuses a plan that could never finish, and brings it to the form in which it is stored. */
import { didYouMean } from '../../near-names.js';
import { LIMITS } from '../../protocol/limits.js';
import type { Names } from '../../values/check-expression.js';
import type { Params } from '../../values/params.js';
import { checkOpening, checkUntil, NO_STEP, Visibility } from '../flow/check-expressions.js';
import { checkFields } from '../flow/check-fields.js';
import { linkSiblings } from '../flow/children.js';
import { allSteps, formOf, judges, namedBy } from '../flow/forms.js';
import { moveReviews } from '../flow/move-reviews.js';
import { Level, PlanFault } from '../flow/plan-fault.js';
import { awaitExpansions, type ById, refuseDeadlock, refuseUnapprovedInput, resolveReviews } from './check-order.js';
import type { Graph } from './graph.js';
import type { PlanStep } from './plan.js';

const LAST_INDEX = `[${LIMITS.stepsPerChain - 1}]`;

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
