/** What becomes of a result that was accepted on the branch that lost a fork. */

import type { IntentOf } from '../../protocol/intents.js';
import { inputsDigest } from '../flow/results.js';
import { orRefusal } from '../refusal.js';
import { grant, isLive, judge, submit } from './attempts.js';
import type { Proposal } from './decide.js';
import { Draft, type Moment } from './draft.js';
import { withdraw } from './endings.js';
import { isRequestToRetry, withdrawRequests } from './gates.js';
import { conflictOfInterest } from './independence.js';
import { questionIdOf, questionOf } from './questions.js';
import { type ChainChange, grantKey, isHeld, withCitations } from './records.js';
import { brief } from './retries.js';
import type { ChainState } from './state.js';

export type Delivery = Proposal<IntentOf<'submit' | 'review'>>;

/**
 * Accepts it again, if its step is still open and has the inputs that it had on the `lost` branch. The work is done
 * already, so it waits for no gate, pause or backoff.
 */
export function carryOver(
  chain: ChainState,
  lost: ChainState,
  { id, by, intent }: Delivery,
  moment: Moment,
): { changes: ChainChange[]; grant: number } | undefined {
  // A mission's planner may have given the same cycle another plan on each branch.
  const planOf = ({ header }: ChainState): string => JSON.stringify([header.plan, header.args]);
  const isSamePlan = planOf(chain) === planOf(lost);
  const node = isSamePlan ? chain.graph.get(intent.step) : undefined;
  if (!node || chain.finished || !(isHeld(chain.step(node).status) || chain.isReady(node))) return undefined;
  // A verdict names its inputs itself.
  if (intent.type === 'submit' && inputsDigest(chain, node) !== inputsDigest(lost, lost.node(node.id)))
    return undefined;
  if (conflictOfInterest(chain, node, by)) return undefined;
  // This branch has asked the same, and may be further on.
  if (
    intent.type === 'submit' &&
    intent.asks &&
    chain.questions.has(questionIdOf(questionOf(chain, node, intent.asks)))
  )
    return undefined;

  const draft = new Draft(chain, moment);
  const attempt = chain.attempts.get(grantKey(node.id, intent.grant));
  if (attempt?.agent !== by || !isLive(chain, node, intent.grant, attempt)) {
    if (isHeld(chain.step(node).status)) withdraw(draft, node, 'the step was done on another branch of the log');
    withdrawRequests(draft, draft.approvalIdsOf(node));
    grant(draft, node, { agent: by, boot: '', claim: id, standing: false });
  }
  const { citations } = lost.results.get(grantKey(node.id, intent.grant)) ?? {};
  const { changes, refusal } = orRefusal(() => {
    if (intent.type === 'submit') submit(draft, node, by, id, intent);
    else judge(draft, node, by, id, intent);
    return { changes: draft.changes() };
  });
  return refusal ? undefined : { changes: withCitations(changes, citations), grant: draft.step(node).grant };
}

/** The record of one that could not be carried over. */
export function supersede({ id, by, intent }: Delivery, now: number): ChainChange {
  const text = intent.type === 'submit' ? intent.memo : intent.feedback;
  const detail = typeof text === 'string' ? brief(text) : `Its text is the artifact ${text.cid}.`;
  return { table: 'superseded', key: id, value: { step: intent.step, agent: by, detail, at: now } };
}

/** Whether an approved action may have happened on a branch. If so, doing it on another takes a new approval. */
export function mayHaveUsed(lost: ChainState, approval: string): boolean {
  const request = lost.approvals.get(approval);
  return request !== undefined && !isRequestToRetry(request) && lost.step(lost.node(request.step)).attempts > 0;
}
