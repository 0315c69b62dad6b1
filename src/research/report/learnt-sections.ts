/** The sections that say what a mission has learnt. */
import { counted } from '../../protocol/counted.js';
import { shortened } from '../agent/wording.js';
import type { ReportContradiction, ReportData, ReportFinding, ReportHypothesis } from './data.js';
import { markdownText } from './escaping.js';
import { bullet, section, someOf, wrapped } from './layout.js';
import { agentName } from './method-sections.js';

const RECORDS_LISTED = 10;
const EVIDENCE_LISTED = 6;
const SIDE_CHARS = 400;

function findingItem(finding: ReportFinding): string {
  const { number, type, content, isExtractive, contested, citations } = finding;
  const remarks = [finding.section && `under “${markdownText(finding.section)}”`, contested && '(contested)'];
  const marker = `${number}. `;
  const marks = new Set(citations.map(({ reference, status }) => `[${reference}, ${status.replace('_', ' ')}]`));
  const text = isExtractive ? `“${markdownText(content)}”` : markdownText(content);
  const kind = type === 'finding' || isExtractive ? [] : [`(${type})`];
  const quotes = citations.flatMap(({ quote, reference }) =>
    quote && !isExtractive && !content.includes(quote)
      ? bullet(`“${markdownText(quote)}” [${reference}]`, marker.length)
      : [],
  );
  return [wrapped([...kind, text, ...marks, ...remarks.filter(Boolean)].join(' '), marker), ...quotes].join('\n');
}

function newsOf({ search }: ReportData, fresh: number): string {
  const findings = fresh === 0 ? 'No new findings' : counted(fresh, 'new finding');
  if (!search) return `${findings}.`;
  const { length } = search.records;
  return length === 0 ? `${findings}, and no new records.` : `${findings}, from ${counted(length, 'record')} read.`;
}

export function findingsSections(data: ReportData): string[] {
  const { findings, cycle, search } = data;
  const fresh = findings.filter(({ isNew }) => isNew);
  const records = (search?.records ?? []).map(({ id, title, retracted, lastReadIn }) => {
    const cited = data.references.find((reference) => reference.id === id);
    const retraction = cited ? `Retracted, and cited as [${cited.number}]` : 'Retracted, and not used';
    const state = retracted ? retraction : lastReadIn ? 'Edited' : 'New';
    return `${state}: ${markdownText(title ? `${title} (${id})` : id)}`;
  });
  // In the first cycle every record is new, and the references already list the useful ones.
  const listed = cycle?.cycle === 1 ? records.filter((_, at) => search?.records[at]?.retracted) : records;
  return [
    ...section(
      'New this cycle',
      (fresh.length > 0 || cycle?.status === 'completed') && newsOf(data, fresh.length),
      someOf(listed, RECORDS_LISTED),
    ),
    ...(fresh.length > 0 ? ['### New findings', ...fresh.map(findingItem)] : []),
    ...section('Findings of earlier cycles', ...findings.filter(({ isNew }) => !isNew).map(findingItem)),
  ];
}

function hypothesisItem({ id, statement, status, confidence, before, evidence }: ReportHypothesis): string {
  const count = (side: string): number => evidence.filter(({ stance }) => stance === side).length;
  const was = before ? ` (was ${before.status}, ${before.confidence})` : '';
  const unlisted = evidence.length - EVIDENCE_LISTED;
  return [
    bullet(markdownText(`${id}: ${statement}`)),
    bullet(`${status}, confidence ${confidence}${was}; ${count('for')} for, ${count('against')} against`, 2),
    ...evidence
      .slice(-EVIDENCE_LISTED)
      .map(({ stance, text, isByWording, reference }) =>
        bullet(
          `${isByWording ? 'possibly ' : ''}${stance}: ${markdownText(text)}${reference ? ` [${reference}]` : ''}`,
          2,
        ),
      ),
    ...(unlisted > 0 ? [bullet(`and ${counted(unlisted, 'earlier piece')}`, 2)] : []),
  ].join('\n');
}

export function hypothesesSection({ hypotheses }: ReportData): string[] {
  const isByWording = hypotheses.some(({ evidence }) => evidence.some((piece) => piece.isByWording));
  const caveat = 'Evidence marked “possibly” was matched by its wording alone. Read it before relying on a status.';
  return section('Hypotheses', isByWording && wrapped(caveat), ...hypotheses.map(hypothesisItem));
}

function contradictionItem({ verdict, reason, by, sides }: ReportContradiction): string {
  const label = verdict === 'possible' ? 'Possible contradiction' : `Contradiction, as ${verdict} by ${agentName(by)}`;
  return [
    bullet(reason ? `${label}: ${markdownText(reason)}` : label),
    ...sides.map(({ finding, card_id, content }) =>
      bullet(`${finding ? `Finding ${finding}` : card_id}: ${markdownText(shortened(content, SIDE_CHARS))}`, 2),
    ),
  ].join('\n');
}

export function contradictionsSection({ contradictions, mission, findings }: ReportData): string[] {
  const wasLookedFor = mission.researchPolicy?.scanContradictions && findings.length > 0;
  const none = contradictions.length === 0 && wasLookedFor && 'None was flagged.';
  return section('Contradictions', none, ...contradictions.map(contradictionItem));
}
