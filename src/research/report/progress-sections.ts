/** How far the mission has come, in its own figures, and what the reported cycle added. */

import { counted } from '../../protocol/counted.js';
import { outcomeOf, progressText } from '../../views/outcome.js';
import { describeSpending } from '../../views/spent-text.js';
import type { ReportData } from './data.js';
import { markdownText } from './escaping.js';
import { WHY_WITHDRAWN } from './evidence-text.js';
import { bullet, someOf, subsection, wrapped } from './layout.js';

const RECORDS_LISTED = 10;

const utc = (epochMs: number): string => `${new Date(epochMs).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
const clause = (reason: string): string => markdownText(reason).replace(/\.$/, '');
const why = (reason: string | undefined): string => (reason ? `: ${clause(reason)}` : '');

export function standing({ mission, cycle }: ReportData): string {
  const ofCycle = cycle
    ? `Cycle ${cycle.cycle}, ${outcomeOf(cycle)}${cycle.endedAt ? ` ${utc(cycle.endedAt)}` : ''}${why(cycle.reason)}.`
    : 'No cycle has started.';
  return wrapped(`${ofCycle} The mission is ${mission.status}${why(mission.reason)}.`);
}

/** For a report that is not of the mission's whole work, or whose cycle did not run its course. */
export function cycleWarning({ cycle, figures, findings }: ReportData): string[] {
  if (!cycle) return [];
  const { status, reason } = cycle;
  const ending = reason?.startsWith(status) ? clause(reason) : status + why(reason);
  const how = cycle.status === 'running' ? 'is still running' : `was cut short (${ending})`;
  const sentences = [
    cycle.status !== 'completed' && `Cycle ${cycle.cycle} ${how}. What it had accepted is included.`,
    cycle.progress && `Cycle ${cycle.cycle} left work undone: ${progressText(cycle.progress)}.`,
    cycle.cycle < figures.cycles &&
      `This is the mission as of cycle ${cycle.cycle}, and it has since reached cycle ${figures.cycles}.`,
    ...findings.map(
      ({ number, withdrawnSince: cause }) =>
        cause && `Finding ${number} has since been withdrawn, as ${WHY_WITHDRAWN[cause]}.`,
    ),
  ].filter(Boolean);
  return sentences.length > 0 ? [wrapped(sentences.join(' '))] : [];
}

function cardsText({ figures: { cards, retractedCards, absentCards }, findings }: ReportData): string {
  const withdrawn = findings.filter((finding) => finding.withdrawn).length;
  const parts = [
    withdrawn > 0 && `${withdrawn} withdrawn`,
    retractedCards > 0 && `${retractedCards} retracted by the author and left out`,
    absentCards > 0 && `${absentCards} not on this node`,
    absentCards < 0 && `with ${-absentCards} more that the earlier mission made after its checkpoint`,
  ].filter(Boolean);
  return `Cards: ${cards}${parts.length > 0 ? ` (${parts.join(', ')})` : ''}`;
}

export function figuresList(data: ReportData): string {
  const { cycles, maxCycles, spent } = data.figures;
  return [
    `Cycles: ${cycles}${maxCycles ? ` of ${maxCycles}` : ''}`,
    cardsText(data),
    `Spent: ${describeSpending(spent)}`,
  ]
    .map((line) => bullet(line))
    .join('\n');
}

function newsOf({ search }: ReportData, fresh: number): string {
  const findings = fresh === 0 ? 'No new findings' : counted(fresh, 'new finding');
  if (!search) return `${findings}.`;
  const { length } = search.records;
  return length === 0 ? `${findings}, and no new records.` : `${findings}, from ${counted(length, 'new record')}.`;
}

export function newsSection(data: ReportData): string[] {
  const { findings, cycle, search } = data;
  const fresh = findings.filter(({ isNew }) => isNew).length;
  // In the first cycle every record is new, and the references already list the useful ones.
  const listed = (search?.records ?? []).filter(({ retracted }) => retracted || cycle?.cycle !== 1);
  const records = listed.map(({ id, title, retracted, lastReadIn }) => {
    const cited = data.references.find((reference) => reference.id === id);
    const retraction = cited ? `Retracted, and cited as [${cited.number}]` : 'Retracted, and not used';
    const state = retracted ? retraction : lastReadIn ? 'Edited' : 'New';
    return `${state}: ${markdownText(title ? `${title} (${id})` : id)}`;
  });
  return subsection(
    'New this cycle',
    (fresh > 0 || cycle?.status === 'completed') && newsOf(data, fresh),
    someOf(records, RECORDS_LISTED),
  );
}
