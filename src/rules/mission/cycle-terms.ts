/** What an update of a mission does to its running cycle. */
import type { Did } from '../../identity/did.js';
import type { Draft } from '../chain/draft.js';
import { askAtGates, gateOf, isRequestToRetry, withdrawRequests } from '../chain/gates.js';
import { type ChainChange, isSettled } from '../chain/records.js';
import { ONLY } from '../tables.js';
import type { MissionState } from './state.js';

/** A cycle needs no record of its own while the charter says it all. */
export function termsForCycle({
  updates,
  charter: { approvers, gates },
  header: { team },
}: MissionState): ChainChange[] {
  return updates.length > 0 ? [{ table: 'terms', key: ONLY, value: { approvers, gates, team } }] : [];
}

/** Call once the cycle has its new terms. `approvers` are the keys whose approvals still count. */
export function followTerms(draft: Draft, approvers: readonly Did[]): void {
  const { chain } = draft;
  for (const [id, request] of chain.approvals) {
    const node = chain.node(request.step);
    const { round = 0 } = draft.step(node);
    if (isRequestToRetry(request) || isSettled(chain.step(node)) || request.round !== round) continue;
    if (request.status === 'open' && request.occurrence === 0 && !gateOf(chain, node)) withdrawRequests(draft, [id]);
    if (request.status !== 'approved' || approvers.includes(request.decided_by as Did)) continue;
    const others = [...draft.approvalIdsOf(node)].filter((one) => !isRequestToRetry(draft.approval(one) ?? request));
    withdrawRequests(draft, others);
    draft.updateStep(node, { round: round + 1 });
  }
}

export const askAtNewGates = (draft: Draft): void => askAtGates(draft, [...draft.chain.readySteps()]);
