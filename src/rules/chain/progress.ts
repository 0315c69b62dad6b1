/** What became of a chain's steps. Many things leave a step `skipped`, and none of them means that its work was done. */
import { isRequestToRetry } from './gates.js';
import type { StepNode } from './graph.js';
import { type AttemptOutcome, isSettled, isStuck } from './records.js';
import type { ChainState } from './state.js';

export const SKIP_CAUSES = ['denied', 'rejected', 'failed', 'skipped', 'not_taken'] as const;
export type SkipCause = (typeof SKIP_CAUSES)[number];

/** A count of 0 is left out. */
export type Progress = { done: number; total: number } & Partial<Record<SkipCause, number>>;

export const MISSED = 'the others pruned its end before this node had seen it';
/** The reason of a step that is shown as skipped only for that, and that may well have been done. */
export const UNKNOWN_OUTCOME = `its outcome is unknown: ${MISSED}`;

const GIVEN_UP: Partial<Record<AttemptOutcome, SkipCause>> = {
  rejected: 'rejected',
  revision_requested: 'rejected',
  failed: 'failed',
  timed_out: 'failed',
  lost: 'failed',
};

/** Undefined unless the step is known to have been skipped. */
export function skipCauseOf(chain: ChainState, node: StepNode): SkipCause | undefined {
  const { status, reason } = chain.step(node);
  if (status !== 'skipped' || reason === UNKNOWN_OUTCOME) return undefined;
  if (chain.decisionAt(node, 'skip')) return 'not_taken';
  for (const id of chain.approvalIdsOf(node)) {
    const approval = chain.approvals.get(id);
    if (approval?.status === 'denied' && !isRequestToRetry(approval)) return 'denied';
  }
  if (chain.decisionsAt(node).at(-1)?.type === 'fail') return 'failed';
  const outcome = chain.lastAttempt(node)?.outcome;
  return (outcome && Object.hasOwn(GIVEN_UP, outcome) && GIVEN_UP[outcome]) || 'skipped';
}

export function progressOf(chain: ChainState): Progress {
  const progress: Progress = { done: 0, total: chain.graph.size };
  for (const node of chain.graph.values()) {
    const step = chain.step(node);
    const cause = isStuck(step.status) ? (step.status as SkipCause) : skipCauseOf(chain, node);
    if (cause) progress[cause] = (progress[cause] ?? 0) + 1;
    else if (step.status !== 'skipped' && isSettled(step)) progress.done++;
  }
  return progress;
}
