/** The ways in which work stops being needed: withdrawn, completed, skipped, or ended with its chain. */

import type { Draft } from './draft.js';
import { spendApprovals, withdrawRequests } from './gates.js';
import { isJudge, type StepNode } from './graph.js';
import { withdrawQuestions } from './questions.js';
import { type AttemptOutcome, isDone, isStuck, isUnderReview, parseGrantKey } from './records.js';

/** Attempts that could still come to count. */
const UNDECIDED: readonly (AttemptOutcome | undefined)[] = ['running', 'lost', 'submitted'];

/** Returns a step to pending, at no cost to it or to its agent. */
export function withdraw(draft: Draft, node: StepNode, why: string): void {
  const { status } = draft.step(node);
  if (isDone(status) || isStuck(status)) return;
  if (UNDECIDED.includes(draft.attempt(draft.latestKey(node))?.outcome)) {
    draft.endAttempt(node, 'withdrawn', why);
    spendApprovals(draft, node);
  }
  withdrawRequests(draft, draft.approvalIdsOf(node));
  withdrawQuestions(draft, draft.chain.questionIdsOf(node));
  // Written even if it was pending, so that a step which is still ready is asked about at its gate again.
  draft.updateStep(node, { status: 'pending', agent: undefined });
}

/** A subject is `reviewed` while it has an approval and waits for the rest. */
export function refreshSubjects(draft: Draft, review: StepNode): void {
  for (const subject of review.subjects) {
    const { status } = draft.step(subject);
    const next = subject.reviews.some((other) => draft.step(other).status === 'submitted') ? 'reviewed' : 'submitted';
    if (isUnderReview(status) && status !== next) draft.updateStep(subject, { status: next });
  }
}

/** New work needs new reviews. A review that only reads the work starts again too, unless it has given its verdict. */
export function withdrawReviews(draft: Draft, subjects: Iterable<StepNode>): void {
  const changed = [...subjects];
  const reviews = new Set(changed.flatMap((subject) => subject.reviews));
  for (const review of reviews) withdraw(draft, review, 'the work under review changed');
  for (const { step, until } of [...changed, ...reviews].flatMap(({ neededBy }) => neededBy)) {
    if (until !== 'submitted' || reviews.has(step) || isUnderReview(draft.step(step).status)) continue;
    withdraw(draft, step, 'one of its inputs changed');
  }
  for (const review of reviews) refreshSubjects(draft, review);
}

export function complete(draft: Draft, node: StepNode): void {
  draft.updateAttempt(node, { outcome: 'accepted' });
  draft.updateStep(node, { status: 'completed', is_expanding: node.spec.expands || undefined });
}

/** A review stays `submitted` only by approving, so a group with nothing else left is approved throughout. */
export function completeIfApproved(draft: Draft, group: readonly StepNode[]): void {
  const remaining = group.filter((member) => !isDone(draft.step(member).status));
  if (!remaining.every((member) => isUnderReview(draft.step(member).status))) return;
  for (const member of remaining) complete(draft, member);
}

/**
 * Dependants go on without a skipped step, unless `withDependants`. A review always takes its subjects and dependants
 * with it, because a skipped review never approves; a review is skipped in turn once it has nothing left to judge.
 */
export function skip(draft: Draft, first: StepNode, reason: string, withDependants: boolean): void {
  const queue = new Map([[first, { reason, spreads: withDependants }]]);
  const follow = (node: StepNode, why: string): void => {
    if (!queue.has(node) && !isDone(draft.step(node).status)) queue.set(node, { reason: why, spreads: true });
  };

  for (const [node, { reason, spreads }] of queue) {
    withdraw(draft, node, 'the step was skipped');
    withdrawRequests(draft, draft.approvalIdsOf(node));
    draft.updateStep(node, { status: 'skipped', agent: undefined, not_before: undefined, reason });

    for (const subject of node.subjects) follow(subject, `its review "${node.id}" was skipped`);
    for (const { step } of node.neededBy) {
      if (node.reviews.includes(step)) {
        const hasWorkLeft = step.subjects.some((subject) => draft.step(subject).status !== 'skipped');
        if (!hasWorkLeft) follow(step, 'all that it reviews was skipped');
      } else if (spreads || isJudge(node)) {
        follow(step, `it depends on "${node.id}", which was skipped`);
      }
    }
  }
  withdrawReviews(draft, queue.keys());
  for (const group of new Set([...queue.keys()].map((node) => node.group))) completeIfApproved(draft, group);
}

/** Steps that had not started keep no record of this, so ending a chain costs the same whatever its size. */
export function endChain(draft: Draft, status: 'failed' | 'cancelled', reason: string): void {
  for (const key of draft.chain.running) {
    if (draft.attempt(key)?.outcome !== 'running') continue;
    withdraw(
      draft,
      draft.chain.node(parseGrantKey(key).step),
      status === 'failed' ? 'the chain failed' : 'the chain was cancelled',
    );
  }
  withdrawRequests(draft, draft.chain.openApprovals);
  withdrawQuestions(draft, draft.chain.openQuestions);
  draft.progress = { status, reason, ended_at: draft.moment.now };
}
