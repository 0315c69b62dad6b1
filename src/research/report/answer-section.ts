/** What a research report opens with: the best answer, or why there is none. */
import { findingText } from './citing.js';
import type { ReportAnswer, ReportData, ReportFinding } from './data.js';
import { markdownText } from './escaping.js';
import { verdictText } from './evidence-text.js';
import { bullet, section, wrapped } from './layout.js';
import { agentName } from './method-sections.js';

const VERDICTS_LISTED = 5;

function basisOf({ number, isExtractive, author, citations }: ReportFinding, { contradictions }: ReportData): string {
  const others = contradictions
    .filter(({ sides }) => sides.some(({ finding }) => finding === number))
    .flatMap(({ sides }) => sides.filter(({ finding }) => finding !== number))
    .map(({ finding, card_id }) => (finding ? `finding ${finding}` : card_id));
  const source = citations.length > 0 ? 'from what it cites' : 'and it cites no source';
  return [
    isExtractive
      ? 'This is the passage that best matches the question. It is what one source says, and may be wrong.'
      : `This is the finding that best matches the question. It was written by ${agentName(author)}, ${source}.`,
    ...(others.length > 0 ? [`It is contested by ${others.join(' and ')}.`] : []),
  ].join(' ');
}

function whyNone({ kind }: ReportAnswer, { findings, rankedBy }: ReportData): string {
  const standing = findings.filter(({ withdrawn }) => !withdrawn).length;
  return [
    kind === 'none'
      ? `The sources hold no answer to this question, as far as a search by ${rankedBy} can tell.`
      : 'No answer has been found, but the sources may still hold one.',
    ...(standing > 0 ? ['The nearest passages are below.'] : []),
    ...(standing < findings.length ? ['What was found earlier and has been withdrawn is below.'] : []),
  ].join(' ');
}

export function answerSection(data: ReportData): string[] {
  const { answer, findings, hypotheses } = data;
  if (!answer) return [];
  const best = findings.find(({ number }) => number === answer.finding);
  const verdicts = hypotheses
    .filter(({ verdict }) => verdict !== 'none')
    .slice(0, VERDICTS_LISTED)
    .map((one) => bullet(`${markdownText(one.statement || one.id)}: ${verdictText(one)}.`));
  return section(
    'Answer',
    best && findingText(best, []),
    best && wrapped(basisOf(best, data)),
    verdicts.length > 0 && (best ? 'On the hypotheses:' : 'No one passage answers the question. On the hypotheses:'),
    verdicts.join('\n'),
    answer.kind !== 'found' && wrapped(whyNone(answer, data)),
    answer.gaps.length > 0 && wrapped(`This report is incomplete. ${answer.gaps.join(' ')}`),
  );
}
