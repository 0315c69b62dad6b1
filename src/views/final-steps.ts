/** Which steps hold a chain's result. */
import type { Chain, Step } from '../operations/shapes.js';
import { StepTree } from './step-tree.js';

export const parentsOf = ({ depends_on, reviews = [] }: Step): string[] => [...new Set([...depends_on, ...reviews])];

export type Finished = Step & { result: NonNullable<Step['result']> };

/** A review judges a result, and a signal with no data only lets the plan go on. */
function isWork(step: Step): step is Finished {
  const { kind, reviews, status, result, wait_for, group } = step;
  if (kind === 'review' || reviews || status !== 'completed' || !result) return false;
  return wait_for === undefined || Boolean(group) || (result.output ?? result.omitted_output ?? null) !== null;
}

/** Those of some siblings on which no other's work builds, directly or by way of reviews, waits and skipped steps. */
function lastWorkOf(steps: readonly Step[]): Finished[] {
  const byId = new Map(steps.map((step) => [step.step_id, step]));
  const work = steps.filter(isWork);
  const used = new Set(work.flatMap(parentsOf));
  for (const id of used) {
    const step = byId.get(id);
    if (step) for (const earlier of parentsOf(step)) used.add(earlier);
  }
  return work.filter(({ step_id }) => !used.has(step_id));
}

const isOnlyData = ({ result }: Finished): boolean =>
  result.memo === '' && !result.omitted_memo && result.artifacts.length === 0;

/** A step with children stands for the last of them. If they gave only data, its own output holds all of that. */
function deliveredBy(step: Finished, tree: StepTree<Step>): Finished[] {
  const children = tree.childrenOf(step);
  const isRounds = step.repeat !== undefined && step.for_each === undefined;
  const inside = lastWorkOf(isRounds ? children.slice(-1) : children).flatMap((child) => deliveredBy(child, tree));
  const isExpansion = step.expands && !step.repeat && step.for_each === undefined;
  const holdsAll = !isExpansion && !step.result.omitted_output && inside.every(isOnlyData);
  return inside.length === 0 || holdsAll ? [step] : inside;
}

export function finalSteps({ steps }: Chain): Finished[] {
  const tree = new StepTree(steps);
  return lastWorkOf(tree.childrenOf()).flatMap((step) => deliveredBy(step, tree));
}
