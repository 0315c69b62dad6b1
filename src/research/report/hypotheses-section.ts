/** Each hypothesis's verdict with its evidence, and who judged it or why nobody did. */
import { counted } from '../../protocol/counted.js';
import { confidenceText } from '../../views/confidence-text.js';
import { cited, inQuotes } from './citing.js';
import type { ReportData, ReportEvidence, ReportHypothesis, ReportJudging } from './data.js';
import { markdownText } from './escaping.js';
import { verdictText, WHY_WITHDRAWN } from './evidence-text.js';
import { bullet, section, wrapped } from './layout.js';

const EVIDENCE_LISTED = 10;
const REMEDY = 'Run `society-node models pull` on their machine, or give them a `--model`, and research again.';

function evidenceItem({ stance, text, isByWording, isCounted, withdrawn, citation }: ReportEvidence): string {
  const side = `${isByWording ? 'possibly ' : ''}${stance}`;
  const label = withdrawn ? `withdrawn, as ${WHY_WITHDRAWN[withdrawn]} (was ${side})` : side;
  const isQuoted = citation?.quote?.replace(/\s+/g, ' ') === text.replace(/\s+/g, ' ');
  const remarks = isCounted || withdrawn ? [] : ['(not counted, since its study counts already)'];
  return cited(
    `${label}: ${isQuoted ? inQuotes(text) : markdownText(text)}`,
    citation ? [citation] : [],
    remarks,
    '- ',
  );
}

function hypothesisBlocks(hypothesis: ReportHypothesis): string[] {
  const { id, statement, status, confidence, verdict, before, evidence } = hypothesis;
  const was = before ? ` (was ${before.status}, ${confidenceText(before.confidence)})` : '';
  const standing = `Status: ${markdownText(status)}, confidence ${confidenceText(confidence)}${was}.`;
  const sides = (verdict === 'contradicted' ? ['against', 'for'] : ['for', 'against']).map((side) =>
    evidence.filter(({ stance, withdrawn }) => stance === side && !withdrawn),
  );
  const items = [...sides, evidence.filter(({ withdrawn }) => withdrawn)].flatMap((pieces) => [
    ...pieces.slice(0, EVIDENCE_LISTED).map(evidenceItem),
    ...(pieces.length > EVIDENCE_LISTED
      ? [bullet(`and ${counted(pieces.length - EVIDENCE_LISTED, 'more piece')}`)]
      : []),
  ]);
  return [
    `### ${markdownText(`${id}: ${statement}`)}`,
    wrapped(`${verdictText(hypothesis).replace(/^./, (letter) => letter.toUpperCase())}. ${standing}`),
    items.join('\n'),
  ];
}

/** Undefined if everything that came up was judged. */
export function whyUnjudged({ judges, unjudged }: ReportJudging, none = 'Nothing was judged'): string | undefined {
  if (!unjudged) return undefined;
  const what = judges.length > 0 ? 'Some passages were not judged' : none;
  return unjudged.problem === undefined
    ? `${what}, since the research agents had no judge. ${REMEDY}`
    : `${what}, since the judge failed: ${markdownText(unjudged.problem)}`;
}

function whoJudged({ judging, hypotheses, answer }: ReportData): string {
  const evidence = hypotheses.flatMap((hypothesis) => hypothesis.evidence);
  const { judges, unjudged } = judging;
  const hadNothing = answer && judges.length === 0 && !unjudged && evidence.length === 0;
  return [
    judges.length > 0 && `Judged by ${markdownText(judges.join(' and '))}, which can be wrong: read the evidence.`,
    whyUnjudged(judging),
    hadNothing && 'Nothing was judged, since no passage has been set against a hypothesis.',
    evidence.some(({ isByWording }) => isByWording) && 'Evidence marked “possibly” was matched by its wording alone.',
    evidence.length > 0 && 'Each study doubles or halves the odds, whatever its size or quality.',
  ]
    .filter(Boolean)
    .join(' ');
}

export function hypothesesSection(data: ReportData): string[] {
  if (data.hypotheses.length === 0) return [];
  return section('Hypotheses', wrapped(whoJudged(data)), ...data.hypotheses.flatMap(hypothesisBlocks));
}
