/**
 * Signals are numbered for each name. A step takes the first that no step before it has taken. So steps in parallel share
 * one signal, steps in sequence each need their own, and neither depends on when a signal comes.
 */
import type { Did } from '../../identity/did.js';
import { didYouMean } from '../../near-names.js';
import type { Hash } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import type { IntentOf } from '../../protocol/intents.js';
import { LIMITS } from '../../protocol/limits.js';
import { misfitOf } from '../../values/schema.js';
import type { StepNode } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import type { ChainChange } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { Refused } from '../refusal.js';
import { allSteps } from './forms.js';

/** The steps that must be done before one can start, without those that they imply. */
function stepsBefore(chain: ChainState, { needs, parent, index = 0 }: StepNode): StepNode[] {
  if (needs.length > 0 || !parent) return needs.map(({ on }) => on);
  const roundBefore = parent.form === 'repeat' ? chain.childrenOf(parent)[index - 1] : undefined;
  return roundBefore ? [roundBefore] : stepsBefore(chain, parent);
}

/** The number of the signal that a step is to wait for, and how many steps were looked at to find it. */
export function signalFor(chain: ChainState, node: StepNode): { signal: number; cost: number } {
  // After a signal that did not fit, a retry waits for the next.
  let taken = chain.decisionsAt(node).findLast(({ type, signal }) => type === 'fail' && signal)?.signal ?? 0;
  const earlier = new Set(chain.signalCount > 0 ? stepsBefore(chain, node) : []);
  for (const step of earlier) {
    const signal = step.spec.wait_for === node.spec.wait_for ? chain.decisionAt(step, 'finish')?.signal : undefined;
    if (signal !== undefined) taken = Math.max(taken, signal);
    else for (const other of [...chain.childrenOf(step), ...stepsBefore(chain, step)]) earlier.add(other);
  }
  return { signal: taken + 1, cost: earlier.size };
}

export function misfitOfData(
  chain: ChainState,
  { output }: Pick<PlanStep, 'output'>,
  data: Content = 'null',
): string | undefined {
  const value = chain.parse(data);
  if (value === undefined) return 'data: it is not JSON, or is nested too deeply';
  return output && misfitOf(output, value, 'data');
}

function stepsWaitingFor(chain: ChainState, name: string): PlanStep[] {
  const written = [...chain.graph.values()].filter(({ parent }) => !parent || parent.form === 'agent');
  const steps = allSteps(written.map(({ spec }) => spec));
  const waiting = steps.filter(({ wait_for }) => wait_for === name);
  if (waiting.length > 0 || steps.some(({ expands }) => expands)) return waiting;
  const names = steps.flatMap(({ wait_for }) => wait_for ?? []);
  throw new Refused('not_found', `No step of ${chain.id} waits for the signal "${name}".${didYouMean(name, names)}`);
}

/** For a signal whose name is known, and whose data is on this node. It must fit some step that may take it. */
export function objectionToSignal(chain: ChainState, { name, data }: IntentOf<'signal'>): string | undefined {
  const schemas = new Map(stepsWaitingFor(chain, name).map((step) => [JSON.stringify(step.output), step]));
  const misfits = [...schemas.values()].map((step) => misfitOfData(chain, step, data));
  return misfits.every(Boolean) ? (misfits[0] ?? misfitOfData(chain, {}, data)) : undefined;
}

/** A second signal with the same name and key is accepted, and changes nothing. */
export function keepSignal(chain: ChainState, act: Hash, by: Did, intent: IntentOf<'signal'>): ChainChange[] {
  const { name, data, key } = intent;
  stepsWaitingFor(chain, name);
  if (chain.hasSignal(name, key)) return [];
  if (chain.signalCount >= LIMITS.signalsPerChain)
    throw new Refused('too_large', `${chain.id} has reached the limit of ${LIMITS.signalsPerChain} signals.`);
  return [{ table: 'signals', key: String(chain.signalCount + 1), value: { name, data, key, act, by } }];
}
