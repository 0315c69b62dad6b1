/** Gives each piece of evidence the record and the study that it comes from. */
import type { Evidence } from '../../rules/knowledge/evidence.js';
import type { HypothesisReport } from '../../rules/knowledge/hypotheses.js';
import { citedId, extractIds } from '../citations/extract.js';
import { holdsQuotation } from '../citations/places.js';
import { quotedPassages } from '../citations/quotations.js';
import { withoutVersion } from '../sources/ids.js';
import { idsOf, type SourceRecord } from '../sources/record.js';
import { recordsIn } from './history.js';
import { hypothesesOf, type Job } from './job.js';
import { WRITER } from './judging.js';
import { studiesOf } from './studies.js';

const piecesIn = (reports: readonly Pick<HypothesisReport, 'evidence'>[]): Evidence[] =>
  reports.flatMap(({ evidence = [] }) => evidence);

const changed = (reports: readonly HypothesisReport[], change: (piece: Evidence) => Evidence): HypothesisReport[] =>
  reports.map((report) => ({ ...report, evidence: report.evidence?.map(change) }));

/** What the steps before this one have reported in its cycle. */
export const reportedBefore = ({ step }: Job): HypothesisReport[] =>
  step.inputs.flatMap(({ findings }) => findings?.hypotheses ?? []);

/**
 * A writer's evidence, with the record that it names or quotes as its source. What cannot be traced is left for the
 * citation check to send back.
 */
export function withSources(
  reports: readonly HypothesisReport[],
  records: readonly SourceRecord[],
): HypothesisReport[] {
  const recordOf = (id: string) =>
    records.find((record) => idsOf(record).map(withoutVersion).includes(withoutVersion(id)));
  return changed(reports, ({ stance, text, source, quote }) => {
    const named = source === undefined ? extractIds(text) : [citedId(source) ?? source];
    const quotes = quote ? [quote] : quotedPassages(text, []);
    const record =
      named.length > 0
        ? named.map(recordOf).find(Boolean)
        : records.find((one) => quotes.some((words) => holdsQuotation(one, words)));
    return { stance, text, source: record?.id ?? named[0], quote, judge: WRITER };
  });
}

/** The same reports, where the evidence from several reports of one study, in any cycle, names one study. */
export async function withStudies(
  job: Job,
  reports: readonly HypothesisReport[],
  records: readonly SourceRecord[],
): Promise<HypothesisReport[]> {
  const fresh = piecesIn(reports);
  if (fresh.length === 0) return [...reports];
  const earlier = piecesIn([...hypothesesOf(job), ...reportedBefore(job)]);
  const sources = new Set([...earlier, ...fresh].map(({ source }) => source));
  const cited = new Map<string, SourceRecord>();
  const keep = (some: readonly SourceRecord[]): void => {
    for (const record of some) if (sources.has(record.id)) cited.set(record.id, record);
  };
  for (const chain_id of new Set(earlier.flatMap(({ chain_id }) => chain_id ?? []))) {
    keep(await recordsIn(job.client, chain_id));
  }
  keep(records);
  const named = new Map(earlier.flatMap(({ source, study }) => (source ? [[source, study ?? source] as const] : [])));
  const studies = studiesOf([...cited.values()], named);
  return changed(reports, (piece) => ({ ...piece, study: studies.get(piece.source ?? '') }));
}
