import type { StepNode } from './graph.js';
import { isDone, isStuck, type StepStatus } from './records.js';
import type { ChainState } from './state.js';

/** Cancelling a chain rewrites no step's record, so the unfinished ones are only shown as cancelled. */
export function shownStatus(chain: ChainState, node: StepNode): StepStatus {
  const { status } = chain.step(node);
  return chain.progress.status === 'cancelled' && !isDone(status) && !isStuck(status) ? 'cancelled' : status;
}
