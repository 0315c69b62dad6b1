/**
 * An approval covers one action of one step, with exact inputs, for one round. A reported failure keeps the round, so
 * nothing is asked twice. A new round starts whenever an approved action may already have happened.
 */

import { type Did, shortDid } from '../../identity/did.js';
import { hashOfParts } from '../../protocol/codec.js';
import type { Gates } from '../../protocol/commit.js';
import type { Content } from '../../protocol/content.js';
import { idOf } from '../../protocol/ids.js';
import { LIMITS } from '../../protocol/limits.js';
import { inputsDigest } from '../flow/results.js';
import { Refused } from '../refusal.js';
import { isSameButForTypo } from './action-names.js';
import type { Draft } from './draft.js';
import { isProposed, type StepNode } from './graph.js';
import type { ApprovalRecord } from './records.js';
import type { ChainState } from './state.js';

/** What a step with no action of its own is asked for, where every step needs approval. */
const RUN_STEP = 'run_step';
const RETRY_STEP = 'retry_step';

export type Request = Pick<ApprovalRecord, 'step' | 'action' | 'inputs' | 'details' | 'occurrence' | 'round'>;

/** A handler or a later plan can name an action when it is too late to refuse a typo, so a typo is gated too. */
export function isGated(gates: Gates, action: string | undefined): boolean {
  if (gates === 'every_step') return true;
  return action !== undefined && (gates === 'every_action' || gates.some((gate) => isSameButForTypo(gate, action)));
}

/** The ID hashes all that is approved, so a signature over the ID is a signature over all of it. */
export function approvalIdOf({ step, action, inputs, details, occurrence, round }: Request): string {
  const what = typeof details === 'string' ? ['text', details] : ['blob', details.cid];
  return idOf('approval', hashOfParts(step, action, inputs, what, occurrence, round));
}

export function requestOf(
  chain: ChainState,
  node: StepNode,
  action: string,
  details: Content,
  occurrence: number,
): Request {
  const round = chain.step(node).round ?? 0;
  return { step: node.id, action, inputs: inputsDigest(chain, node), details, occurrence, round };
}

/** The request that must be approved before a step is granted, if there is one. */
export function gateOf(chain: ChainState, node: StepNode, gates = chain.charter.gates): Request | undefined {
  const { action } = node.spec;
  const needsApproval = isGated(gates, action) || (action !== undefined && isProposed(node));
  return needsApproval ? requestOf(chain, node, action ?? RUN_STEP, '', 0) : undefined;
}

/** The ID of the approval that a ready step still lacks. */
export function missingApproval(chain: ChainState, node: StepNode): string | undefined {
  // Hashing the inputs again would be wasted on a step whose gate is known to be shut.
  const open = openApprovalOf(chain, node);
  if (open && chain.approvals.get(open)?.occurrence === 0) return open;
  const gate = gateOf(chain, node);
  const id = gate && approvalIdOf(gate);
  return id && chain.approvals.get(id)?.status !== 'approved' ? id : undefined;
}

export function openApprovalOf(chain: ChainState, node: StepNode): string | undefined {
  for (const id of chain.approvalIdsOf(node)) if (chain.openApprovals.has(id)) return id;
  return undefined;
}

export const NO_APPROVER =
  'Every approver has been removed from the room. An admin can name another: society-node room replace OLD NEW';

/** Why an agent may not approve or deny a request. */
export function objectionToAnswer(
  asker: Pick<ChainState, 'id'>,
  approvers: readonly Did[],
  by: Did,
  id: string,
  requests: ReadonlyMap<string, Pick<ApprovalRecord, 'status' | 'decided_by'>>,
): Refused | undefined {
  if (!approvers.includes(by)) {
    return new Refused(
      'not_authorized',
      `${shortDid(by)} is not an approver of ${asker.id}. ${approvers.length > 0 ? `Ask ${approvers.map(shortDid).join(' or ')}.` : NO_APPROVER}`,
    );
  }
  const { status, decided_by } = requests.get(id) ?? {};
  if (!status) return new Refused('not_found', `${asker.id} has not asked for ${id}.`);
  if (status === 'open') return undefined;
  const isOwn = decided_by === by && status !== 'withdrawn';
  return new Refused('invalid_state', isOwn ? `You have already ${status} this.` : `${id} is already ${status}.`);
}

function reasonToAskAgain(chain: ChainState, node: StepNode): string {
  const ended = [...chain.attemptsAt(node)].find(([, { outcome }]) => outcome !== 'running' && outcome !== 'failed');
  const outcome = ended?.[1].outcome;
  const approvers = [...chain.approvalIdsOf(node)].flatMap((id) => chain.approvals.get(id)?.decided_by ?? []);
  const wasUpdated = chain.charter !== chain.firstCharter;
  if (!outcome && wasUpdated && approvers.some((did) => !chain.charter.approvers.includes(did)))
    return 'It was approved before, by someone who is no longer an approver.';
  return outcome === 'rejected' || outcome === 'revision_requested'
    ? 'It was approved before, but a review sent the work back, so the action would happen again.'
    : 'It was approved before, but the attempt was lost without a report, so nobody knows whether the action happened.';
}

/** Opens the request, unless it is open or answered already. */
export function ask(draft: Draft, node: StepNode, request: Request, by: Did): void {
  const id = approvalIdOf(request);
  if ((draft.approval(id)?.status ?? 'withdrawn') !== 'withdrawn') return;
  const reason = request.round > 0 ? reasonToAskAgain(draft.chain, node) : undefined;
  draft.setApproval(id, { ...request, status: 'open', asked_by: by, asked_at: draft.moment.now, reason });
}

/** A gate has no details, and a handler's requests count from 1, so neither can be taken for this. */
export function isRequestToRetry({ action, occurrence, details }: Request): boolean {
  return action === RETRY_STEP && occurrence === 0 && details !== '';
}

export function askToRetry(draft: Draft, node: StepNode): void {
  const { attempts, round = 0, reason } = draft.step(node);
  const failures = draft.chain.decisionsAt(node).filter(({ type }) => type === 'fail').length;
  // The number gives each request an ID of its own, so an earlier approval cannot answer it.
  const text =
    attempts > 0
      ? `It is out of retries after attempt ${attempts}: ${draft.attempt(draft.latestKey(node))?.detail}`
      : `On try ${failures + 1} it ${reason}`;
  const details = text.slice(0, LIMITS.reasonChars / 4).toWellFormed();
  const request = { ...requestOf(draft.chain, node, RETRY_STEP, details, 0), round };
  const { leader, now } = draft.moment;
  draft.setApproval(approvalIdOf(request), { ...request, status: 'open', asked_by: leader, asked_at: now });
}

export function askAtGates(draft: Draft, ready: Iterable<StepNode>): void {
  for (const node of ready) {
    const gate = gateOf(draft.chain, node);
    if (gate) ask(draft, node, gate, draft.moment.leader);
  }
}

export function withdrawRequests(draft: Draft, ids: Iterable<string>): void {
  for (const id of ids) {
    const approval = draft.approval(id);
    if (approval?.status === 'open') draft.setApproval(id, { ...approval, status: 'withdrawn' });
  }
}

/** Call when an attempt ends that may have carried out an approved action. */
export function spendApprovals(draft: Draft, node: StepNode): void {
  const { round = 0 } = draft.step(node);
  const ids = draft.approvalIdsOf(node);
  const approved = ids.flatMap((id) => draft.approval(id) ?? []).filter(({ status }) => status === 'approved');
  if (!approved.some((approval) => approval.round === round && !isRequestToRetry(approval))) return;
  withdrawRequests(draft, ids);
  draft.updateStep(node, { round: round + 1 });
}
