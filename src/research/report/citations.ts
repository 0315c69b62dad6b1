/** A citation as a report shows it: what the leader found when it checked it, and what has been found since. */
import type { CheckedCitation, Citation } from '../../rules/knowledge/citations.js';
import { recheckOf, withdrawalIn } from '../../rules/knowledge/rechecks.js';
import { passageKey, RECORDS } from '../agent/artifacts.js';
import { resultsAt } from '../agent/history.js';
import { fileIdOf } from '../sources/files/formats.js';
import { bareId, kindOf } from '../sources/ids.js';
import { describePlace, type Place } from '../sources/place.js';
import type { ReportContext } from './context.js';
import type { ReportCitation } from './data.js';

export const checkOf = (id: string, checked: readonly CheckedCitation[]): CheckedCitation | undefined =>
  checked.find((one) => one.id === id) ?? checked.find(({ doi }) => `doi:${doi}` === id);

export function labelOf(id: string, place: Place | undefined): string {
  if (kindOf(id) !== 'file') return id;
  const where = place && describePlace(place);
  return where ? `${bareId(fileIdOf(id))}, ${where}` : bareId(id);
}

export function citationOf(
  checked: CheckedCitation,
  { id: written, quote }: Citation,
  chainId: string | undefined,
  { mission, chains, rechecks, references }: ReportContext,
): ReportCitation {
  const { id, places } = checked;
  const recheck = recheckOf({ id: written, quote }, rechecks);
  const withdrawn = withdrawalIn(recheck);
  const status = withdrawn === 'retracted' ? withdrawn : checked.status;
  const chain = chains.get(chainId ?? '');
  const gathered = chain && resultsAt(chain, 'gather').flatMap((result) => result?.artifacts ?? []);
  const wasChecked = mission.researchPolicy?.extractCitations && chainId?.startsWith(`${mission.id}.`);
  const isPruned = (wasChecked && !chain && status === 'unchecked') || undefined;
  const place = withdrawn ? undefined : (recheck?.place ?? places?.find((one) => one.quote === quote)?.place);
  return {
    key: passageKey({ id, quote }),
    label: labelOf(id, place),
    reference: references.numberOf({ ...checked, status }, isPruned),
    id,
    status,
    isPruned,
    quote: quote || undefined,
    place,
    records: gathered?.find(({ artifact_type }) => artifact_type === RECORDS.type)?.cid,
    withdrawn,
  };
}
