/** Who a chain or mission lacks now, which may no longer be what it was warned of when it started. */
import type { Did } from '../../../identity/did.js';
import { kindOf, parseDocId } from '../../../protocol/ids.js';
import type { PlanStep } from '../../../rules/chain/plan.js';
import { warningsFor } from '../../../rules/chain/warnings.js';
import { type Calls, requireChain, type Service } from '../service.js';
import { majorityWarnings } from './leadership.js';
import { requireMission } from './missions.js';

async function workOf(node: Service, id: string) {
  const log = parseDocId(id)?.log;
  if (log && kindOf(log) === 'mission') {
    const { room, doc } = await requireMission(node, log);
    return { room, doc, team: doc.state.header.team };
  }
  return { ...(await requireChain(node, id)), team: undefined };
}

export const warningCalls = {
  async getWarnings(node, { id }) {
    const { room, doc, team } = await workOf(node, id);
    if (doc.state.finished) return [];
    const { plan, allow_self_review, workspace } = doc.state.header;
    const steps = JSON.parse(room.ledger.blobs.text(plan)) as PlanStep[];
    const { members } = room.presence.swarmOf(room.ledger.leaderOf(doc.log) as Did, team);
    return [...warningsFor(steps, allow_self_review, members, workspace?.repo), ...majorityWarnings(room, doc.log)];
  },
} satisfies Partial<Calls>;
