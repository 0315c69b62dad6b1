/** An attempt from its grant to its result. */

import { type Did, shortDid } from '../../identity/did.js';
import type { StandingClaim } from '../../protocol/claim.js';
import type { Hash } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import type { Asked, Intent, IntentOf } from '../../protocol/intents.js';
import { formatBytes } from '../../protocol/limits.js';
import { inputsDigest } from '../flow/results.js';
import { Refused } from '../refusal.js';
import type { Draft } from './draft.js';
import { complete, completeIfApproved, refreshSubjects, withdrawReviews } from './endings.js';
import { spendApprovals, withdrawRequests } from './gates.js';
import { isJudge, isReview, type StepNode } from './graph.js';
import { conflictOfInterest } from './independence.js';
import { STEP_DEFAULTS } from './plan.js';
import { askQuestion, withdrawQuestions } from './questions.js';
import { type AttemptRecord, isUnderReview, type ResultRecord } from './records.js';
import { brief, failAttempt, loseAttempt, returnForRevision } from './retries.js';
import { authorsOf, type ChainState } from './state.js';

export type Grantee = Pick<AttemptRecord, 'agent' | 'boot' | 'claim' | 'standing'>;

export const timeoutOf = (node: StepNode): number => node.spec.timeout_ms ?? STEP_DEFAULTS.timeout_ms;

function gistOf(content: Content, ifEmpty: string): string {
  return typeof content === 'string'
    ? content || ifEmpty
    : `a note of ${formatBytes(content.size)}, in the step's history`;
}

export function grant(draft: Draft, node: StepNode, grantee: Grantee): void {
  const { grant, attempts } = draft.step(node);
  draft.updateStep(node, {
    status: 'claimed',
    grant: grant + 1,
    attempts: attempts + 1,
    agent: grantee.agent,
    not_before: undefined,
  });
  draft.setAttempt(draft.latestKey(node), { outcome: 'running', started_at: draft.moment.now, ...grantee });
  if (draft.progress.status === 'open') draft.progress = { status: 'running' };
}

export function grantUnder(draft: Draft, node: StepNode, claim: StandingClaim, boot: string): void {
  draft.keepClaim(claim);
  grant(draft, node, { agent: claim.by, boot, claim: claim.id, standing: true });
}

/** Whether an agent's attempt can still count. A lost one can, until the step is granted again. */
export function isLive(chain: ChainState, node: StepNode, grant: number, attempt: AttemptRecord): boolean {
  const step = chain.step(node);
  if (chain.finished || step.grant !== grant) return false;
  if (attempt.outcome === 'running') return true;
  return attempt.outcome === 'lost' && step.status === 'pending' && !conflictOfInterest(chain, node, attempt.agent);
}

export function expire(draft: Draft, node: StepNode, holder: Did): void {
  loseAttempt(draft, node, `the lease expired: nothing was heard from ${shortDid(holder)}`);
}

/** The grant never reached its agent, which says nothing against the step. */
export function miss(draft: Draft, node: StepNode, holder: Did): void {
  const why = `the lease expired: ${shortDid(holder)} is there but never took the step up, so it may not follow this log`;
  loseAttempt(draft, node, why, false);
}

/** The holder of a lost attempt has been heard from again, and is still at it. */
export function regain(draft: Draft, node: StepNode, holder: Did): void {
  draft.updateAttempt(node, { outcome: 'running', detail: undefined, ended_at: undefined });
  draft.updateStep(node, {
    status: 'executing',
    agent: holder,
    losses: Math.max(0, (draft.step(node).losses ?? 0) - 1),
  });
  withdrawRequests(draft, draft.approvalIdsOf(node));
}

export function timeOut(draft: Draft, node: StepNode): void {
  failAttempt(draft, node, 'timed_out', `timed out: no result within its timeout of ${timeoutOf(node)} ms`);
}

export function release(draft: Draft, node: StepNode, cause: IntentOf<'release'>['cause']): void {
  const { status, attempts } = draft.step(node);
  if (cause === 'restarted') {
    loseAttempt(draft, node, 'its worker died and restarted while holding the lease');
  } else if (cause === 'lost') {
    loseAttempt(draft, node, 'its worker crashed or lost its connection to its daemon');
  } else if (cause === 'unwanted' && status === 'claimed') {
    draft.endAttempt(node, 'handed_back');
    draft.updateStep(node, { status: 'pending', agent: undefined, attempts: attempts - 1 });
  } else {
    draft.endAttempt(node, 'released');
    withdrawRequests(draft, draft.approvalIdsOf(node));
    spendApprovals(draft, node);
    draft.updateStep(node, { status: 'pending', agent: undefined });
  }
}

function deliver(draft: Draft, node: StepNode, by: Did, result: ResultRecord): void {
  draft.setResult(node, result);
  draft.endAttempt(node, 'submitted');
  draft.updateStep(node, { status: 'submitted', agent: by });
  withdrawRequests(draft, draft.approvalIdsOf(node));
  withdrawQuestions(draft, draft.chain.questionIdsOf(node));
}

/** Whether a result that came with a question holds work for the next attempt to go on from. */
export const hasWork = ({ memo, artifacts }: ResultRecord): boolean => memo !== '' || artifacts.length > 0;

/** Like a reported failure it keeps the round, so the step's approvals are not asked for again. */
function endWithQuestion(draft: Draft, node: StepNode, by: Did, result: ResultRecord, asks: Asked | undefined): void {
  if (!asks) throw new Refused('invalid_input', 'A result that needs input must have a question.');
  askQuestion(draft, node, asks, by, true);
  draft.setResult(node, result);
  draft.endAttempt(node, 'needs_input', brief(asks.question));
  withdrawRequests(draft, draft.approvalIdsOf(node));
  draft.updateStep(node, { status: 'pending', agent: undefined });
  if (isJudge(node) || !hasWork(result)) return;
  draft.updateStep(node, { coauthors: [...new Set(authorsOf({ ...draft.step(node), agent: by }))] });
}

/** For completed work, or an approval. It is final at once, unless some review has yet to approve. */
export function accept(draft: Draft, node: StepNode, by: Did, result: ResultRecord): void {
  deliver(draft, node, by, result);
  refreshSubjects(draft, node);
  if (node.group.length === 0) complete(draft, node);
  else if (isJudge(node)) completeIfApproved(draft, node.group);
}

export function submit(draft: Draft, node: StepNode, by: Did, act: Hash, intent: IntentOf<'submit'>): void {
  if (isReview(node) && intent.status === 'completed') {
    throw new Refused('invalid_input', `"${node.id}" is a review. Give a verdict on it, not a result.`);
  }
  draft.setTranscript(node, intent.transcript);
  const { memo, artifacts, findings, output, steps, cost, tokens } = intent;
  const result = { act, memo, artifacts, findings, output, steps, cost, tokens };
  if (intent.status === 'completed') accept(draft, node, by, result);
  else if (intent.status === 'needs_input') endWithQuestion(draft, node, by, result, intent.asks);
  else {
    deliver(draft, node, by, result);
    failAttempt(draft, node, 'failed', gistOf(memo, 'no reason was given'));
  }
}

function subjectsJudged(draft: Draft, review: StepNode, { subjects, decision }: IntentOf<'review'>): StepNode[] {
  const all = review.subjects.filter((subject) => isUnderReview(draft.step(subject).status));
  if (!subjects) return all;
  const named = new Set(subjects);
  const chosen = all.filter(({ id }) => named.delete(id));
  if (named.size > 0 || chosen.length === 0) {
    throw new Refused('invalid_input', `"${[...named][0] ?? ''}" is not a subject of the review "${review.id}".`);
  }
  if (decision === 'approve' && chosen.length < all.length) {
    throw new Refused(
      'invalid_input',
      'An approval covers every subject. To send some back, name them with request_revision or reject.',
    );
  }
  return chosen;
}

/** Whether a result answers a grant of the same number as `attempt`, which was made on a branch that lost a fork. */
export const isOfAnotherBranch = (intent: Intent, attempt: AttemptRecord): boolean =>
  'started_at' in intent && intent.started_at !== undefined && intent.started_at !== attempt.started_at;

export function judge(draft: Draft, review: StepNode, by: Did, act: Hash, verdict: IntentOf<'review'>): void {
  if (!isJudge(review)) throw new Refused('invalid_input', `"${review.id}" is not a review. Submit a result for it.`);
  if (verdict.inputs !== inputsDigest(draft.chain, review)) {
    throw new Refused('invalid_state', `The verdict is about other work than "${review.id}" now has before it.`);
  }
  const subjects = subjectsJudged(draft, review, verdict);
  draft.setTranscript(review, verdict.transcript);
  const { decision, cost, tokens } = verdict;
  const result = { act, memo: verdict.feedback, artifacts: [], decision, cost, tokens };
  if (decision === 'approve') {
    accept(draft, review, by, result);
    return;
  }

  deliver(draft, review, by, result);
  draft.updateAttempt(review, { outcome: 'accepted' });
  spendApprovals(draft, review);
  withdrawReviews(draft, subjects);
  const feedback = gistOf(verdict.feedback, 'the reviewer gave no feedback');
  for (const subject of subjects) {
    // Giving up on one subject can skip the others.
    if (!isUnderReview(draft.step(subject).status)) continue;
    draft.updateAttempt(subject, { judged_by: draft.latestKey(review) });
    if (decision === 'reject') failAttempt(draft, subject, 'rejected', feedback);
    else returnForRevision(draft, subject, feedback);
  }
}
