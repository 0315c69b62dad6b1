/** Whether new values for a plan's parameters can change anything in a rerun, which keeps results whatever the values. */
import type { PlanStep } from '../chain/plan.js';
import type { ChainState } from '../chain/state.js';
import type { Offer } from './rerun.js';

/** With no name after it, as in `params['a']`, it may be any parameter. */
const PARAM = /\bparams\b(?:\s*\.\s*(\w+))?/g;

const namesIn = (sources: readonly unknown[]): (string | undefined)[] =>
  sources.flatMap((source) => (typeof source === 'string' ? [...source.matchAll(PARAM)].map(([, name]) => name) : []));

function decidesBy({ when, for_each, repeat, with: passed = {} }: PlanStep, changed: readonly string[]): boolean {
  const names = namesIn([when, for_each, repeat?.until, ...Object.values(passed)]);
  return names.some((name) => name === undefined || changed.includes(name));
}

/** False if no expression reads the changed parameters, and every step would be kept or skipped as before. */
export function mayUseArguments(chain: ChainState, offers: readonly Offer[], changed: readonly string[]): boolean {
  const offered = new Set(offers.map(({ step }) => step));
  return [...chain.graph.values()].some((node) => {
    const isSummedUp = ['fan_out', 'repeat', 'group'].includes(node.form) && chain.step(node).status === 'completed';
    const isSettled = offered.has(node.id) || isSummedUp || chain.decisionAt(node, 'skip');
    return !isSettled || decidesBy(node.spec, changed);
  });
}
