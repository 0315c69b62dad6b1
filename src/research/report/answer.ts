/** Whether the mission has an answer. "None" is said only of sources that were read through. */
import type { Chain } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { SearchLog } from '../agent/artifacts.js';
import { wasReadThrough } from '../agent/progress.js';
import type { ReportAnswer, ReportData, ReportFinding } from './data.js';

/** Listed as not read, but no reason to doubt a search of text. */
const MEDIA = /\.(?:png|jpe?g|gif|svg|webp|ico|mp[34]|wav|mov|webm)$/i;
const NOT_CLAIMS = ['question', 'hypothesis', 'source'];

const canAnswer = ({ type, withdrawn, citations }: ReportFinding): boolean =>
  !withdrawn && !NOT_CLAIMS.includes(type) && citations.every(({ status }) => status !== 'retracted');

/** From the latest search that completed, which takes up whatever earlier ones left. */
export function gapsIn(searched: { value: SearchLog; chain: Chain } | undefined, absentCards: number): string[] {
  const absent =
    absentCards > 0
      ? [`This node lacks ${counted(absentCards, 'finding')}, as when it does not trust the mission's leader.`]
      : [];
  if (!searched) return ['No search of the sources has completed.', ...absent];
  const { value: search, chain } = searched;
  const name = (source: string): string => (source === 'files' ? 'The folder' : source);
  const records = new Set([...search.records, ...(search.reread ?? [])].map(({ id }) => id)).size;
  const skipped = search.skipped.filter(({ id }) => !MEDIA.test(id)).length + (search.moreSkipped ?? 0);
  return [
    ...search.sources.flatMap(({ source, state, hasBacklog }) => {
      if (state === 'down') return `${name(source)} was down in cycle ${chain.cycle}.`;
      return hasBacklog ? `${name(source)} has more matches than have been read so far.` : [];
    }),
    ...(records > 0 && !wasReadThrough(chain)
      ? [`Cycle ${chain.cycle} gathered ${counted(records, 'record')}, which it has not read through.`]
      : []),
    ...(skipped > 0 ? [`${counted(skipped, 'file')} could not be read, as listed below.`] : []),
    ...absent,
  ];
}

/** `isCloseMatch` is false if even the best finding matches only part of the question. */
export function answerOf(
  { findings, hypotheses }: Pick<ReportData, 'findings' | 'hypotheses'>,
  isCloseMatch: boolean,
  gaps: string[],
): ReportAnswer {
  const hasVerdict = hypotheses.some(({ verdict }) => verdict !== 'none');
  const finding = isCloseMatch ? findings.find(canAnswer)?.number : undefined;
  if (finding !== undefined || hasVerdict) return { kind: 'found', finding, gaps };
  return { kind: gaps.length > 0 ? 'unknown' : 'none', gaps };
}
