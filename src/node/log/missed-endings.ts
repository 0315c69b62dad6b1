/** Shows a log as ended on a member's proof, when this node lacks its last commits. */
import type { ProvenEnding } from '../../protocol/ending.js';
import { docIdOf, type LogId } from '../../protocol/ids.js';
import type { Edit } from '../../state/doc.js';
import type { Ledger } from './ledger.js';

/** Takes back a missed ending that its signer's removal has cut off, or that the log has superseded. Returns whether it did. */
export function retractEnding(ledger: Ledger, log: LogId): boolean {
  const ending = ledger.logs.missed.get(log);
  if (!ending || !(ledger.cuts.excludesEnding(ending) || ledger.branches.hasSupersededEnding(ending))) return false;
  const { cycle } = ledger.mission(log)?.state.course ?? {};
  const docs = [log, docIdOf(log, `${cycle}`)].flatMap((id) => ledger.doc(id) ?? []);
  ledger.logs.missed.delete(log);
  for (const doc of docs) {
    ledger.pin(doc);
    ledger.reload(doc.id);
  }
  return true;
}

/** Returns what showing the log as ended changes in its docs. */
export function showEnding(ledger: Ledger, ending: ProvenEnding): Edit[] {
  ledger.dropDrafts(ending.log);
  return ledger.takeEnding(ending);
}
