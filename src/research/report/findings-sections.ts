/** The findings, those that were withdrawn, and the conflicts among them. */
import { shortened } from '../agent/wording.js';
import { findingText } from './citing.js';
import type { ReportContradiction, ReportData, ReportFinding } from './data.js';
import { markdownText } from './escaping.js';
import { WHY_WITHDRAWN } from './evidence-text.js';
import { whyUnjudged } from './hypotheses-section.js';
import { bullet, section, wrapped } from './layout.js';
import { agentName } from './method-sections.js';

const SIDE_CHARS = 400;

function howMade({ isExtractive, findings, rankedBy }: ReportData): string {
  const isVerified = findings.some(({ citations }) => citations.some(({ status }) => status === 'verified'));
  const isPartly = !isExtractive && findings.some((finding) => finding.isExtractive);
  return [
    rankedBy && `Best first, by ${rankedBy === 'words' ? 'the words that they share with the question' : 'meaning'}.`,
    isExtractive && 'This report is extractive: each finding is a quotation, and no model wrote it.',
    isPartly && 'This report is partly extractive: no model wrote the findings in quotation marks.',
    isVerified && '“Verified” means that the source exists and holds the quotation, and not that it is true.',
  ]
    .filter(Boolean)
    .join(' ');
}

export function findingsSections(data: ReportData): string[] {
  const { findings, answer, cycle } = data;
  const item = (finding: ReportFinding): string => {
    const { number, withdrawn, contested, isNew, votes } = finding;
    const voted = votes.up + votes.down > 0 && `(votes: ${votes.up} up, ${votes.down} down)`;
    const remarks = withdrawn
      ? [`(withdrawn: ${WHY_WITHDRAWN[withdrawn]})`]
      : [contested && '(contested)', isNew && cycle?.cycle !== 1 && '(new)', voted].flatMap((remark) => remark || []);
    return findingText(finding, remarks, `${number}. `);
  };
  const standing = findings.filter(({ withdrawn }) => !withdrawn).map(item);
  const title = answer && answer.kind !== 'found' ? 'Nearest passages' : 'Findings';
  return [
    ...section(title, standing.length > 0 && wrapped(howMade(data)), ...standing),
    ...section('Withdrawn findings', ...findings.filter(({ withdrawn }) => withdrawn).map(item)),
  ];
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

/** "None was flagged" is said only where a judge looked. */
function scanNote({ contradictions, mission, findings, hypotheses, judging }: ReportData): string | undefined {
  if (!mission.researchPolicy?.scanContradictions || findings.length === 0) return undefined;
  const why = whyUnjudged(judging, 'None were looked for');
  const howMany = judging.judges.length > 0 ? 'Not all' : 'None';
  if (why) return hypotheses.length > 0 ? `${howMany} were looked for, for the reason given under Hypotheses.` : why;
  return contradictions.length === 0 && judging.judges.length > 0 ? 'None was flagged.' : undefined;
}

export function contradictionsSection(data: ReportData): string[] {
  return section('Contradictions', wrapped(scanNote(data) ?? ''), ...data.contradictions.map(contradictionItem));
}
