import { SocietyError } from '../../../errors.js';
import type { Receipt } from '../../../operations/shapes.js';
import type { IntentOf } from '../../../protocol/intents.js';
import { objectionToAnswer } from '../../../rules/chain/gates.js';
import type { ApprovalRecord } from '../../../rules/chain/records.js';
import type { ChainDoc, MissionDoc } from '../../../state/doc.js';
import type { Room } from '../../room.js';
import { approvalViews, isQuestion, openAsks } from '../open-asks.js';
import { type Calls, chainThatAsked, lookFor, respond, type Service } from '../service.js';

interface Asker {
  readonly room: Room;
  readonly doc: ChainDoc | MissionDoc;
  readonly requests: ReadonlyMap<string, Pick<ApprovalRecord, 'status' | 'decided_by'>>;
}

function askerOf(node: Service, id: string): Asker | undefined {
  const place = chainThatAsked(node, id);
  const askers = place
    ? [place.doc.state.approvals, place.doc.state.requests].map((requests) => ({ ...place, requests }))
    : node.rooms.all.flatMap((room) =>
        [...room.ledger.liveMissions()].map((doc) => ({ room, doc, requests: doc.state.requests })),
      );
  return askers.find(({ requests }) => requests.has(id));
}

async function answerApproval(node: Service, intent: IntentOf<'approve' | 'deny'>): Promise<Receipt> {
  const asker = await lookFor(node, () => askerOf(node, intent.approval));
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

export const approvalCalls = {
  listApprovals(node, { maxMemoBytes }) {
    const open = openAsks(node).filter((ask) => !isQuestion(ask));
    return open.map(approvalViews(open, maxMemoBytes));
  },
  approve: (node, { id }) => answerApproval(node, { type: 'approve', approval: id }),
  deny: (node, { id, reason }) => answerApproval(node, { type: 'deny', approval: id, reason }),
} satisfies Partial<Calls>;
