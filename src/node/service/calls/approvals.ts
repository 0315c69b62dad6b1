import { SocietyError } from '../../../errors.js';
import type { Approval, Receipt } from '../../../operations/shapes.js';
import type { IntentOf } from '../../../protocol/intents.js';
import { objectionToAnswer } from '../../../rules/chain/gates.js';
import type { ApprovalRecord } from '../../../rules/chain/records.js';
import { textOf } from '../../../rules/chain/responses.js';
import type { ChainState } from '../../../rules/chain/state.js';
import { inputResults } from '../../../rules/flow/results.js';
import type { ChainDoc, MissionDoc } from '../../../state/doc.js';
import { approvalView } from '../../../views/chain.js';
import { fittingLimit } from '../../../views/results.js';
import { requestView } from '../../../views/spending.js';
import type { Room } from '../../room.js';
import { type Calls, lookFor, respond, type Service, unfinishedChains } from '../service.js';

interface Asker {
  readonly room: Room;
  readonly doc: ChainDoc | MissionDoc;
  readonly requests: ReadonlyMap<string, Pick<ApprovalRecord, 'status' | 'decided_by'>>;
}

/** What is known of an open request without reading its inputs. */
export type OpenRequest = Pick<Approval, 'id' | 'asked_at' | 'approvers' | 'queued'> &
  ({ readonly room: Room; readonly chain: ChainState; readonly step: string } | { readonly budget: Approval });

function missionsOf({ rooms }: Service): { room: Room; doc: MissionDoc }[] {
  return rooms.all.flatMap((room) => [...room.ledger.liveMissions()].map((doc) => ({ room, doc })));
}

async function answerApproval(node: Service, intent: IntentOf<'approve' | 'deny'>): Promise<Receipt> {
  const askers = (): Asker[] => [
    ...unfinishedChains(node).map((place) => ({ ...place, requests: place.doc.state.approvals })),
    ...[...unfinishedChains(node), ...missionsOf(node)].map((place) => ({
      ...place,
      requests: place.doc.state.requests,
    })),
  ];
  const asker = await lookFor(node, () => askers().find(({ requests }) => requests.has(intent.approval)));
  if (!asker) {
    throw new SocietyError(
      'not_found',
      `Nothing that is running has asked for ${intent.approval}. List the approvals to see the open ones.`,
    );
  }
  // Said here as well as by the leader, who may be away: an act that is bound to be refused should not be queued.
  const approvers = asker.room.standing.holdersOf(asker.doc.state.charter.approvers);
  const refusal = objectionToAnswer(asker.doc.state, approvers, node.self.did, intent.approval, asker.requests);
  if (refusal) throw new SocietyError(refusal.code, refusal.message);
  return respond(node, asker.room, asker.doc, intent);
}

function queuedVerdict({ outbox }: Room, id: string): Approval['queued'] {
  const response = outbox.queuedResponse(id);
  return response && { status: response.type === 'approve' ? 'approved' : 'denied', reason: textOf(response) };
}

export function openRequests(node: Service): OpenRequest[] {
  const chains = unfinishedChains(node);
  const ofSteps = chains.flatMap(({ room, doc: { state: chain } }) =>
    [...chain.openApprovals].map((id) => {
      const { step, asked_at } = chain.approvals.get(id) as ApprovalRecord;
      const approvers = room.standing.holdersOf(chain.charter.approvers);
      return { id, asked_at, approvers, queued: queuedVerdict(room, id), room, chain, step };
    }),
  );
  const ofBudgets = [...chains, ...missionsOf(node)].flatMap(({ room, doc }) => {
    const budget = requestView(room, doc);
    return budget ? { ...budget, queued: queuedVerdict(room, budget.id), budget } : [];
  });
  return [...ofSteps, ...ofBudgets];
}

/** Gives the view of each of these requests. One with very large inputs must not hide all the others. */
export function approvalViews(requests: OpenRequest[], maxMemoBytes?: number): (request: OpenRequest) => Approval {
  const inputs = requests.flatMap((one) => ('chain' in one ? inputResults(one.chain, one.chain.node(one.step)) : []));
  const limit = fittingLimit(inputs, maxMemoBytes);
  return (one) =>
    Object.assign('chain' in one ? approvalView(one.room, one.chain, one.id, limit) : one.budget, {
      queued: one.queued,
    });
}

export const approvalCalls = {
  listApprovals(node, { maxMemoBytes }) {
    const open = openRequests(node).sort((a, b) => a.asked_at - b.asked_at);
    return open.map(approvalViews(open, maxMemoBytes));
  },
  approve: (node, { id }) => answerApproval(node, { type: 'approve', approval: id }),
  deny: (node, { id, reason }) => answerApproval(node, { type: 'deny', approval: id, reason }),
} satisfies Partial<Calls>;
