import { SocietyError } from '../../../errors.js';
import { type Job, mapping } from '../../../job.js';
import type { CallOptions } from '../../../operations/engine.js';
import { type LogId, MAIN_DOC, parseDocId } from '../../../protocol/ids.js';
import type { Logs } from '../../../state/logs.js';
import { auditing } from '../../../verify/audit.js';
import { exporting } from '../../../verify/export.js';
import type { History } from '../../../verify/history.js';
import { verifying } from '../../../verify/verify.js';
import type { Room } from '../../room.js';
import { inSlices } from '../../shared/slices.js';
import { type Calls, lookFor, refuseIfPruned, type Service } from '../service.js';
import { refuseIfUnsupported } from '../upgrades.js';

/** Up to the head as it was at the start. If a fork or pruning changes the log meanwhile, the log is read again. */
function* commitsOf(
  logs: Logs,
  log: LogId,
): Job<Pick<History, 'snapshot' | 'commits'> & { data?: [string, Uint8Array] }> {
  for (;;) {
    const [head, base, start] = [logs.head(log), logs.snapshots.base(log), logs.start(log)];
    const commits = yield* mapping(logs.signedFrom(log, start), (signed) => signed);
    if (logs.start(log) !== start || (head && logs.hashAt(log, head.seq) !== head.hash)) continue;
    return {
      commits,
      snapshot: base?.proof,
      data: base && [base.data.cid, logs.snapshots.data.require(base.data.cid)],
    };
  }
}

/** The whole log that holds a doc. */
async function historyOf(
  node: Service,
  id: string,
  options: CallOptions,
): Promise<History & { doc: string; fault?: string }> {
  const { log, name: doc = MAIN_DOC } = parseDocId(id) ?? {};
  const holds = ({ ledger }: Room) =>
    log &&
    (ledger.quarantined.has(log) ||
      (doc === MAIN_DOC || ledger.stateOf(log) === 'unsupported' ? ledger.logs.head(log) : ledger.chain(id)));
  const room = log && (await lookFor(node, () => node.rooms.all.find(holds)));
  if (!room) refuseIfPruned(node, id);
  if (!log || !room) throw new SocietyError('not_found', `There is no history of ${id} in this node's rooms.`);
  const { logs, blobs, quarantined } = room.ledger;
  // A member that skipped to a snapshot may still show an earlier cycle, which no commit after the snapshot bears out.
  if (Number(doc) < (logs.snapshots.base(log)?.cycle ?? 0)) refuseIfPruned(node, id);
  const { data, ...commits } = await inSlices(node, commitsOf(logs, log), options);
  const forks = (await logs.forks(log)).map(({ signed }) => signed);
  const blob = (cid: string) => (cid === data?.[0] ? data[1] : blobs.get(cid));
  return { room: room.id, log, doc, ...commits, forks, blob, fault: quarantined.get(log) };
}

export const trustCalls = {
  async auditLog(node, { id }, options) {
    const history = await historyOf(node, id, options);
    refuseIfUnsupported(node.rooms.all, id);
    return inSlices(node, auditing(history, history.doc), options);
  },

  async verify(node, { id }, options) {
    const history = await historyOf(node, id, options);
    const verdict = await inSlices(node, verifying(history, node.self.features), options);
    return history.fault
      ? { ok: false, problems: [...verdict.problems, `The log is quarantined: ${history.fault}.`] }
      : verdict;
  },

  async exportLog(node, { id }, options) {
    const history = await historyOf(node, id, options);
    return { id: history.log, text: await inSlices(node, exporting(history), options) };
  },
} satisfies Partial<Calls>;
