import { SocietyError } from '../../errors.js';
import { parseDocId } from '../../protocol/ids.js';
import { auditTrail } from '../../verify/audit.js';
import { encodeExport } from '../../verify/export.js';
import type { History } from '../../verify/history.js';
import { verifyHistory } from '../../verify/verify.js';
import { type Calls, lookFor, type Parts } from './calls.js';

async function historyOf(node: Parts, id: string): Promise<History & { fault?: string }> {
  const log = parseDocId(id)?.log;
  const room =
    log &&
    (await lookFor(node, () => node.rooms.all.find(({ ledger }) => ledger.logs.head(log) || ledger.setAside.has(log))));
  if (!log || !room) throw new SocietyError('not_found', `There is no history of ${id} in this node's rooms.`);
  const { logs, blobs, setAside } = room.ledger;
  const forks = (await logs.forks(log)).map(({ signed }) => signed);
  return {
    room: room.id,
    log,
    commits: [...logs.signedFrom(log, 0)],
    forks,
    blob: (cid) => blobs.get(cid),
    fault: setAside.get(log),
  };
}

export const trustCalls = {
  auditLog: async (node, { id }) => auditTrail(await historyOf(node, id)),

  async verify(node, { id }) {
    const history = await historyOf(node, id);
    const verdict = verifyHistory(history);
    return history.fault
      ? { ok: false, problems: [...verdict.problems, `The log is set aside: ${history.fault}.`] }
      : verdict;
  },

  async exportLog(node, { id }) {
    const history = await historyOf(node, id);
    return { id: history.log, text: encodeExport(history) };
  },
} satisfies Partial<Calls>;
