/** What follows an attempt that did not stand. Failures, revisions and lost leases each have a limit of their own. */

import { counted } from '../../protocol/counted.js';
import { LIMITS } from '../../protocol/limits.js';
import { forbidsRetry } from './chain-step.js';
import type { Draft } from './draft.js';
import { endChain, skip } from './endings.js';
import { askToRetry, openApprovalOf, spendApprovals, withdrawRequests } from './gates.js';
import type { StepNode } from './graph.js';
import { STEP_DEFAULTS } from './plan.js';
import { withdrawQuestions } from './questions.js';
import { isStuck } from './records.js';
import { authorsOf } from './state.js';

const MAX_BACKOFF_MS = 30_000;
const MAX_REVISIONS = 3;
const MAX_LOST_LEASES = 3;
const JITTER_SHARE = 0.25;

const firstDelayOf = (node: StepNode): number => node.spec.retry_delay_ms ?? STEP_DEFAULTS.retry_delay_ms;

/** A plan that asks for a first delay above the cap gets that delay every time. */
export function longestBackoffMs(node: StepNode): number {
  return Math.max(MAX_BACKOFF_MS, firstDelayOf(node));
}

/** Doubles with each failure. Jitter only ever adds, so that nothing fires early. */
export function backoffMs(node: StepNode, failures: number, jitter: number): number {
  const doublings = Math.min(failures - 1, Math.ceil(Math.log2(MAX_BACKOFF_MS)));
  return Math.min(longestBackoffMs(node), Math.ceil(firstDelayOf(node) * 2 ** doublings * (1 + JITTER_SHARE * jitter)));
}

/** 0 once it is over. A wait longer than any backoff means that the clock went back, which ends it too. */
export function backoffLeftMs(node: StepNode, notBefore: number | undefined, now: number): number {
  const left = (notBefore ?? now) - now;
  return left > 0 && left <= longestBackoffMs(node) ? left : 0;
}

/** Keeps both ends, since a command's error output often gives its cause last. */
export function brief(text: string): string {
  const room = LIMITS.reasonChars / 4;
  return text.length <= room ? text : `${text.slice(0, room / 2)} … ${text.slice(-room / 2)}`.toWellFormed();
}

export function failChainOver(draft: Draft, node: StepNode): void {
  endChain(draft, 'failed', `step "${node.id}" ${draft.step(node).reason}`);
}

export function giveUp(draft: Draft, node: StepNode, status: 'failed' | 'rejected', reason: string): void {
  withdrawRequests(draft, draft.approvalIdsOf(node));
  withdrawQuestions(draft, draft.chain.questionIdsOf(node));
  draft.updateStep(node, { status, reason });
  const policy = draft.chain.header.on_max_retries;
  if (policy === 'abort') failChainOver(draft, node);
  if (policy === 'skip') skip(draft, node, reason, false);
  if (policy === 'escalate' && draft.chain.header.asks_to_retry) askToRetry(draft, node);
}

export function failAttempt(
  draft: Draft,
  node: StepNode,
  outcome: 'failed' | 'timed_out' | 'rejected',
  why: string,
): void {
  const failures = (draft.step(node).failures ?? 0) + 1;
  draft.endAttempt(node, outcome, brief(why));
  if (outcome !== 'failed') spendApprovals(draft, node);
  withdrawRequests(draft, draft.approvalIdsOf(node));
  // A rejected attempt is thrown away whole, so its authors have no hand in the next.
  draft.updateStep(node, outcome === 'rejected' ? { failures, coauthors: undefined } : { failures });

  if (failures > (node.spec.max_retries ?? STEP_DEFAULTS.max_retries) || forbidsRetry(node.spec, outcome)) {
    const status = outcome === 'rejected' ? 'rejected' : 'failed';
    const tries = counted(failures, 'attempt');
    giveUp(draft, node, status, `${status === 'failed' ? 'failed' : 'was rejected'} after ${tries}: ${brief(why)}`);
  } else {
    const due = Math.min(draft.moment.now + backoffMs(node, failures, draft.moment.jitter), Number.MAX_SAFE_INTEGER);
    draft.updateStep(node, { status: 'pending', agent: undefined, not_before: due });
  }
}

export function returnForRevision(draft: Draft, node: StepNode, feedback: string): void {
  const step = draft.step(node);
  const revisions = (step.revisions ?? 0) + 1;
  draft.endAttempt(node, 'revision_requested', brief(feedback));
  spendApprovals(draft, node);
  draft.updateStep(node, { revisions, coauthors: [...new Set(authorsOf(step))] });
  if (revisions > MAX_REVISIONS) {
    giveUp(draft, node, 'rejected', `was still not approved after ${MAX_REVISIONS} revisions: ${brief(feedback)}`);
  } else {
    draft.updateStep(node, { status: 'pending', agent: undefined });
  }
}

/** There is no backoff: the step is not known to be at fault, and has waited out a lease already. */
export function loseAttempt(draft: Draft, node: StepNode, why: string, mayHaveRun = true): void {
  // A handler that was only waiting for a person has not shown the step to be dangerous, and may wait for days.
  const wasWaiting = openApprovalOf(draft.chain, node) || draft.attempt(draft.latestKey(node))?.has_asked;
  const losses = (draft.step(node).losses ?? 0) + (mayHaveRun && !wasWaiting ? 1 : 0);
  draft.endAttempt(node, 'lost', why);
  spendApprovals(draft, node);
  withdrawRequests(draft, draft.approvalIdsOf(node));
  draft.updateStep(node, { losses });
  if (losses > MAX_LOST_LEASES) {
    giveUp(draft, node, 'failed', `lost its lease ${losses} times, so it may be killing its workers: ${why}`);
  } else {
    draft.updateStep(node, { status: 'pending', agent: undefined });
  }
}

/** Gives a stuck step a fresh set of retries. */
export function startAfresh(draft: Draft, node: StepNode): void {
  withdrawRequests(draft, draft.approvalIdsOf(node));
  draft.updateStep(node, {
    status: 'pending',
    agent: undefined,
    reason: undefined,
    failures: 0,
    revisions: 0,
    losses: 0,
    questions: undefined,
  });
}

/** After a stuck step was retried or skipped by hand. A failed chain runs again once no other step is stuck. */
export function revive(draft: Draft): void {
  if (draft.progress.status !== 'failed') return;
  const stuck = [...draft.chain.graph.values()].find((node) => isStuck(draft.step(node).status));
  if (stuck) failChainOver(draft, stuck);
  else draft.progress = { status: 'running' };
}
