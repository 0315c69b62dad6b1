/** Which logs of a room may be pruned. */

import type { Job } from '../../job.js';
import type { ActBody } from '../../protocol/act.js';
import type { Head } from '../../protocol/commit.js';
import { type DocId, type LogId, parseDocId } from '../../protocol/ids.js';
import type { Signer } from '../../protocol/signer.js';
import { AGENT_DOC } from '../../state/doc.js';
import type { LedgerView } from './ledger.js';

export interface Candidate {
  readonly head: Head;
  readonly docs: readonly DocId[];
}

/** The logs whose main doc has been evicted, each with its docs. In parts, so that a long history holds nothing up. */
export async function finishedLogs(ledger: LedgerView): Promise<Map<LogId, DocId[]>> {
  const byLog = new Map<LogId, DocId[]>();
  for (const kind of ['chain', 'mission']) {
    for (const digit of '0123456789abcdef') {
      for (const id of await ledger.evictedDocs(`${kind}_${digit}`)) {
        const { log } = parseDocId(id) as { log: LogId };
        const docs = byLog.get(log);
        if (docs) docs.push(id);
        else byLog.set(log, [id]);
      }
    }
  }
  for (const [log, docs] of byLog) if (!docs.includes(log)) byLog.delete(log);
  return byLog;
}

/** By the time of the last commit. One that is dated in the future counts as made just now. */
export function* oldEnough(
  ledger: LedgerView,
  logs: Map<LogId, DocId[]>,
  now: number,
  ageMs: number,
): Job<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const [log, docs] of logs) {
    const head = ledger.logs.head(log);
    const [last] = head ? ledger.logs.bodiesFrom(log, head.seq) : [];
    if (head && last && Math.max(0, now - last.time) >= ageMs) candidates.push({ head, docs });
    yield;
  }
  return candidates;
}

/** The logs that are in use at this moment, and why. `sources` are the missions that unfinished ones began from. */
export function logsInUse(
  ledger: LedgerView,
  signer: Signer,
  unanswered: readonly Pick<ActBody, 'log'>[],
  sources: ReadonlySet<string>,
): Map<string, string> {
  const reasons = new Map<string, string>();
  for (const log of sources) reasons.set(log, 'an unfinished mission began from it');
  for (const doc of ledger.liveDocs()) {
    reasons.set(doc.log, 'it is running again, or has just changed');
    for (const act of signer.openActs(doc.is(AGENT_DOC) ? doc.state.queue.values() : []))
      if (!ledger.abandonments.of(act.log)) reasons.set(act.log, 'an act for it is queued');
  }
  for (const { log } of unanswered) reasons.set(log, "an act of this node's waits for its leader");
  for (const log of ledger.logs.tails.logs) reasons.set(log, 'it has commits that are not yet committed');
  for (const log of ledger.quarantined.keys()) reasons.set(log, 'it is quarantined');
  return reasons;
}
