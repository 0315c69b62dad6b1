/** The steps that a decision adds to a chain. Every member works them out from the plan and that decision alone. */
import { LIMITS } from '../../protocol/limits.js';
import type { Json } from '../../values/json.js';
import { type Graph, linkSteps, type StepNode } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import { innerFormOf } from './forms.js';

/** An item or a round has no dependencies of its own, since its parent has waited for them. */
function numbered(parent: StepNode, body: PlanStep, index: number): PlanStep {
  return Object.assign({}, body, { step_id: `${parent.id}[${index}]`, depends_on: [] });
}

export function itemsOf(parent: StepNode, items: readonly Json[]): StepNode[] {
  const { for_each, max_parallel, ...body } = parent.spec;
  const specs = items.map((_, index) => numbered(parent, body, index));
  return [...linkSteps(specs, (index) => ({ parent, index, item: { value: items[index] as Json, index } })).values()];
}

export function roundOf(parent: StepNode, index: number): StepNode[] {
  const { repeat, when, ...body } = parent.spec;
  return [...linkSteps([numbered(parent, body, index)], () => ({ parent, index, item: parent.item })).values()];
}

/** Whether the names inside a step are its own: those of a plan that it uses, or of the steps that its result gave. */
const hidesOuterSteps = ({ form, spec }: StepNode): boolean =>
  form === 'agent' || (form === 'group' && spec.params !== undefined);

/** The step that a name means among the children of `parent`, or else in the groups around them. */
export function stepCalled(graph: Graph, parent: StepNode | undefined, name: string): StepNode | undefined {
  const found = graph.get(parent ? `${parent.id}/${name}` : name);
  if (found && found.parent === parent) return found;
  return parent && !hidesOuterSteps(parent) ? stepCalled(graph, parent.parent, name) : undefined;
}

/** Of a group, or of a step that expands. */
export function membersOf(graph: Graph, parent: StepNode, steps: readonly PlanStep[]): StepNode[] {
  const names = new Set(steps.map(({ step_id }) => step_id));
  const idOf = (name: string): string => `${parent.id}/${name}`;
  const specs = steps.map((step) => ({
    ...step,
    step_id: idOf(step.step_id),
    depends_on: step.depends_on.filter((name) => names.has(name)).map(idOf),
    reviews: step.reviews?.map(idOf),
  }));
  const outerInputs = ({ depends_on }: PlanStep): StepNode[] =>
    depends_on.flatMap((name) => (names.has(name) ? [] : (stepCalled(graph, parent, name) ?? [])));
  const placeOf = (at: number) => ({ parent, item: parent.item, outerInputs: outerInputs(steps[at] as PlanStep) });
  return [...linkSteps(specs, placeOf).values()];
}

/** Completes the sentence "The step …", or is undefined if the chain has room for `count` more steps. */
export function objectionToGrowth(graph: Graph, count: number): string | undefined {
  if (graph.size + count <= LIMITS.stepsPerChain) return undefined;
  return `would grow the chain to ${graph.size + count} steps, past the limit of ${LIMITS.stepsPerChain}`;
}

/** A checked plan gives no such children, but another leader may have stored any plan. */
export function requireNew(graph: Graph, children: readonly StepNode[]): void {
  const objection = objectionToGrowth(graph, children.length);
  if (objection) throw new Error(objection);
  for (const { id } of children) {
    if (graph.has(id)) throw new Error(`would add a second step "${id}"`);
    if (id.length > LIMITS.stepIdChars && [...id].length > LIMITS.stepIdChars)
      throw new Error(`would add a step whose ID is over the limit of ${LIMITS.stepIdChars} characters`);
  }
}

/** One of each step that an agent may come to do, linked to its reviews, as far as the plan alone can say. */
export function agentSteps(plan: readonly PlanStep[]): StepNode[] {
  return [...linkSiblings(plan).values()].flatMap((node) => {
    if (node.spec.steps) return agentSteps(node.spec.steps);
    return innerFormOf(node.spec) === 'agent' ? node : [];
  });
}

/** Leaves out the dependencies on steps outside the list. */
export function linkSiblings(steps: readonly PlanStep[]): Graph {
  const names = new Set(steps.map(({ step_id }) => step_id));
  const isInside = (name: string): boolean => names.has(name);
  return linkSteps(
    steps.map((step) =>
      step.depends_on.every(isInside) ? step : { ...step, depends_on: step.depends_on.filter(isInside) },
    ),
  );
}
