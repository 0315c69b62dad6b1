import { SocietyError } from '../../../errors.js';
import type { Receipt } from '../../../operations/shapes.js';
import type { IntentOf } from '../../../protocol/intents.js';
import { objectionToAnswer } from '../../../rules/chain/gates.js';
import type { ApprovalRecord } from '../../../rules/chain/records.js';
import { inputResults } from '../../../rules/flow/results.js';
import type { ChainDoc, MissionDoc } from '../../../state/doc.js';
import { approvalView } from '../../../views/chain.js';
import { fittingLimit } from '../../../views/results.js';
import { requestView } from '../../../views/spending.js';
import type { Room } from '../../room.js';
import { type Calls, lookFor, type Service, unfinishedChains } from '../service.js';

interface Asker {
  readonly room: Room;
  readonly doc: ChainDoc | MissionDoc;
  readonly requests: ReadonlyMap<string, Pick<ApprovalRecord, 'status'>>;
}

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
  return asker.room.submit('act', asker.doc, intent);
}

export const approvalCalls = {
  listApprovals(node, { maxMemoBytes }) {
    const open = unfinishedChains(node).flatMap(({ room, doc: { state } }) =>
      [...state.openApprovals].map((id) => ({ room, state, id })),
    );
    // One request with very large inputs must not hide all the others.
    const inputs = open.flatMap(({ state, id }) =>
      inputResults(state, state.node((state.approvals.get(id) as ApprovalRecord).step)),
    );
    const limit = fittingLimit(inputs, maxMemoBytes);
    return [
      ...open.map(({ room, state, id }) => approvalView(room, state, id, limit)),
      ...[...unfinishedChains(node), ...missionsOf(node)].flatMap(({ room, doc }) => requestView(room, doc) ?? []),
    ].sort((a, b) => a.asked_at - b.asked_at);
  },
  approve: (node, { id }) => answerApproval(node, { type: 'approve', approval: id }),
  deny: (node, { id, reason }) => answerApproval(node, { type: 'deny', approval: id, reason }),
} satisfies Partial<Calls>;
