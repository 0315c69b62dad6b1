import type { StepNode } from './graph.js';
import { isSettled, isStuck, type StepStatus } from './records.js';
import type { ChainState } from './state.js';

/**
 * Cancelling a chain rewrites no step's record, so the unfinished ones are only shown as cancelled. Nor does a record
 * change when its step gets children.
 */
export function shownStatus(chain: ChainState, node: StepNode): StepStatus {
  const step = chain.step(node);
  if (isSettled(step) || isStuck(step.status)) return step.status;
  if (chain.progress.status === 'cancelled') return 'cancelled';
  if (!step.is_expanding && chain.childrenOf(node).length === 0) return step.status;
  return chain.finished ? 'pending' : 'executing';
}
