/** What follows from a skip, found by making the leader's decisions on a copy of the chain. */
import { Draft, type Moment } from '../chain/draft.js';
import { gateOf, isGated } from '../chain/gates.js';
import { isProposed, type StepNode } from '../chain/graph.js';
import { isDone, isSettled } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import type { Texts } from '../tables.js';
import { decideStep, stopIfBound } from './decide.js';
import { allSteps } from './forms.js';
import type { Holdings } from './rerun.js';

/** In the units of an expression's cost. A leader spreads more than this over several batches, and a read cannot. */
const MAX_COST = 5_000_000;
const COST_PER_DECISION = 200;

/**
 * Makes the decisions that are due. A step with children stops only once they have all ended, but whether it will is
 * known sooner, so those around `skipped` are stopped too.
 */
export function decideAhead(copy: ChainState, skipped: StepNode, moment: Moment, blobs: Texts & Holdings): void {
  let cost = 0;
  const record = (rule: (draft: Draft) => void): void => {
    const draft = new Draft(copy, moment);
    rule(draft);
    copy.apply(draft.changes());
  };
  const decideDue = (): void => {
    // A set's iterator also visits the steps that fall due meanwhile.
    for (const node of copy.due) {
      if (copy.finished || cost > MAX_COST) return;
      while (copy.due.has(node) && !copy.finished && cost <= MAX_COST)
        record((draft) => {
          cost += COST_PER_DECISION + decideStep(draft, node, blobs);
        });
    }
  };
  decideDue();
  for (let outer = skipped.parent; outer; outer = outer.parent) {
    const parent = outer;
    if (!isSettled(copy.step(parent))) record((draft) => stopIfBound(draft, parent));
    decideDue();
  }
}

/** The steps still to be done that build on `first`, directly or not. */
export function stepsAfter(chain: ChainState, first: StepNode): StepNode[] {
  const reached = new Set([first]);
  const after = new Set<StepNode>();
  const add = (node: StepNode): void => {
    if (after.has(node)) return;
    after.add(node);
    reached.add(node);
    for (const child of chain.childrenOf(node)) add(child);
  };
  for (const node of reached) {
    for (const { step } of node.neededBy) add(step);
    if (node.parent) reached.add(node.parent);
  }
  return [...chain.inOrder()].filter((node) => after.has(node) && !isDone(chain.step(node).status));
}

/** A step that has its children leaves its actions to them. */
export function actionsAt(chain: ChainState, node: StepNode): { actions: string[]; gated: string[] } {
  const specs = chain.childrenOf(node).length > 0 ? [] : allSteps([node.spec]);
  const actions = [...new Set(specs.flatMap(({ action }) => action ?? []))];
  const gate = node.form === 'agent' && gateOf(chain, node);
  const gated = actions.filter((action) => isProposed(node) || isGated(chain.charter.gates, action));
  return gate ? { actions: [gate.action], gated: [gate.action] } : { actions, gated };
}
