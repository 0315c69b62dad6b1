/** Which logs of a room may be pruned. */

import type { Job } from '../../job.js';
import type { ActBody } from '../../protocol/act.js';
import type { Head } from '../../protocol/commit.js';
import type { Ending, EndingProof } from '../../protocol/ending.js';
import { type DocId, type LogId, parseDocId } from '../../protocol/ids.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { outcomeIn } from '../../state/outcomes.js';
import { waitingActs } from '../../state/queued-acts.js';
import type { LedgerView } from './ledger.js';

export interface Candidate {
  readonly head: Head;
  readonly docs: readonly DocId[];
  readonly ending?: EndingProof;
}

/** The logs whose main doc has finished and been evicted, each with its docs. In parts, so that a long history holds nothing up. */
export async function finishedLogs(ledger: LedgerView, only?: LogId): Promise<Map<LogId, DocId[]>> {
  const byLog = new Map<LogId, DocId[]>();
  const everything = ['chain', 'mission'].flatMap((kind) => [...'0123456789abcdef'].map((digit) => `${kind}_${digit}`));
  for (const prefix of only ? [only] : everything) {
    for (const id of await ledger.summaries.storedIds(prefix)) {
      const { log } = parseDocId(id) as { log: LogId };
      const docs = byLog.get(log);
      if (docs) docs.push(id);
      else byLog.set(log, [id]);
    }
  }
  for (const [log, docs] of byLog) if (!docs.includes(log) || ledger.parked.get(log)) byLog.delete(log);
  return byLog;
}

/** The latest ending in the log. An earlier release wrote none, so for its logs the leader signs one now. */
function* signedEndingOf(ledger: LedgerView, signer: Signer, { log, seq, leader }: Head): Job<Signed | undefined> {
  for (let at = seq; at >= ledger.logs.start(log); at--) {
    const [body] = ledger.logs.bodiesFrom(log, at);
    if (body?.ending) return body.ending;
    yield;
  }
  const outcome = leader === signer.did && !ledger.isHeld && outcomeIn(ledger.doc(log)?.crdt.records() ?? []);
  const ending: Ending | undefined = outcome ? { by: leader, log, seq, ...outcome } : undefined;
  return ending && signer.sign('ending', ending);
}

function* endingOf(ledger: LedgerView, signer: Signer, head: Head): Job<EndingProof | undefined> {
  const missed = ledger.logs.missed.get(head.log);
  if (missed) return missed.proof;
  const signed = yield* signedEndingOf(ledger, signer, head);
  // Whoever asks for it has the first commit.
  return signed && { signed, lineage: (yield* ledger.logs.lineage(head.log)).slice(1) };
}

/** By the time of the last commit. One that is dated in the future counts as made just now. */
export function* oldEnough(
  ledger: LedgerView,
  signer: Signer,
  logs: Map<LogId, DocId[]>,
  now: number,
  ageMs: number,
): Job<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const [log, docs] of logs) {
    const head = ledger.logs.head(log);
    const [last] = head ? ledger.logs.bodiesFrom(log, head.seq) : [];
    const time = ledger.logs.missed.get(log)?.ended_at ?? last?.time ?? ledger.logs.snapshots.base(log)?.time;
    if (head && time !== undefined && Math.max(0, now - time) >= ageMs)
      candidates.push({ head, docs, ending: yield* endingOf(ledger, signer, head) });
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
  for (const { head } of ledger.parked.all()) reasons.set(head.log, 'it is running again');
  for (const { log } of ledger.liveDocs()) reasons.set(log, 'it is running again, or has just changed');
  for (const { log } of waitingActs(ledger, signer))
    if (!ledger.abandonments.of(log)) reasons.set(log, 'an act for it is queued');
  for (const { log } of unanswered) reasons.set(log, "an act of this node's waits for its leader");
  for (const log of ledger.logs.tails.logs) reasons.set(log, 'it has commits that are not yet committed');
  for (const { log } of ledger.gaps.all) reasons.set(log, 'members have yet to return its damaged commits');
  for (const log of ledger.quarantined.keys()) reasons.set(log, 'it is quarantined');
  return reasons;
}
