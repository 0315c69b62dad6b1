/** Whether the mission has an answer. "None" is said only of sources that were read through. */
import type { Chain } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import type { Ranking, SearchLog } from '../agent/artifacts.js';
import { wasReadThrough } from '../agent/progress.js';
import { NO_TEXT } from '../sources/files/content.js';
import type { ReportAnswer, ReportData, ReportFinding } from './data.js';

/** Listed as not read, but no reason to doubt a search of text. */
const NOT_DOCUMENT =
  /\.(?:png|jpe?g|gif|svg|webp|heic|bmp|ico|mp[34]|m4a|wav|mov|webm)$|[:/](?:Thumbs\.db|desktop\.ini)$/i;
const NOT_CLAIMS = ['question', 'hypothesis', 'source'];

const canAnswer = ({ type, withdrawn, citations }: ReportFinding): boolean =>
  !withdrawn && !NOT_CLAIMS.includes(type) && citations.every(({ status }) => status !== 'retracted');

/** It counts all that the report lists, so that the two agree. */
function unreadIn({ skipped, moreSkipped = 0 }: SearchLog): string[] {
  const mayAnswer =
    moreSkipped > 0 || skipped.some(({ id, reason }) => !NOT_DOCUMENT.test(id) && reason !== NO_TEXT.empty);
  return mayAnswer
    ? [`${counted(skipped.length + moreSkipped, 'file')} could not be read in full, as listed below.`]
    : [];
}

/** From the latest search that completed, which takes up whatever earlier ones left. */
export function gapsIn(
  searched: { value: SearchLog; chain: Chain } | undefined,
  goal: string,
  absentCards: number,
): string[] {
  const absent =
    absentCards > 0
      ? [`This node lacks ${counted(absentCards, 'finding')}, as when it does not trust the mission's leader.`]
      : [];
  if (!searched) return ['No search of the sources has completed.', ...absent];
  const { value: search, chain } = searched;
  const name = (source: string): string => (source === 'files' ? 'The folder' : source);
  const records = new Set([...search.records, ...(search.reread ?? [])].map(({ id }) => id)).size;
  return [
    ...(chain.goal === goal ? [] : [`The question has changed since cycle ${chain.cycle} searched the sources.`]),
    ...search.sources.flatMap(({ source, state, hasBacklog }) => {
      if (state === 'down') return `${name(source)} was down in cycle ${chain.cycle}.`;
      return hasBacklog ? `${name(source)} has more matches than have been read so far.` : [];
    }),
    ...(records > 0 && !wasReadThrough(chain)
      ? [`Cycle ${chain.cycle} gathered ${counted(records, 'record')}, which it has not read through.`]
      : []),
    ...unreadIn(search),
    ...absent,
  ];
}

export function answerOf(
  { findings, hypotheses }: Pick<ReportData, 'findings' | 'hypotheses'>,
  { hasAnswer, passedOver = [] }: Ranking,
  gaps: string[],
): ReportAnswer {
  const hasVerdict = hypotheses.some(({ verdict }) => verdict !== 'none');
  const finding = hasAnswer
    ? findings.find((one) => canAnswer(one) && !passedOver.includes(one.card_id))?.number
    : undefined;
  if (finding !== undefined || hasVerdict) return { kind: 'found', finding, gaps };
  return { kind: gaps.length > 0 ? 'unknown' : 'none', gaps };
}
