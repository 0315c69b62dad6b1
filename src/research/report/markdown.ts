import { shortened } from '../agent/wording.js';
import type { ReportData } from './data.js';
import { markdownText } from './escaping.js';
import { bullet, section, wrapped } from './layout.js';
import { contradictionsSection, findingsSections, hypothesesSection } from './learnt-sections.js';
import { referencesSection, reviewsSection, searchSection, workSections } from './method-sections.js';

const TITLE_CHARS = 200;

const utc = (epochMs: number): string => `${new Date(epochMs).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

function standing({ mission, cycle }: ReportData): string {
  const why = (reason: string | undefined): string => (reason ? `: ${markdownText(reason)}` : '');
  const ofCycle = cycle
    ? `Cycle ${cycle.cycle}, ${cycle.status}${cycle.endedAt ? ` ${utc(cycle.endedAt)}` : ''}${why(cycle.reason)}.`
    : 'No cycle has started.';
  return `${ofCycle} The mission is ${mission.status}${why(mission.reason)}.`;
}

function caveats({ isExtractive, findings, search }: ReportData): string[] {
  const quoted = findings.filter((finding) => finding.isExtractive).length;
  const how = 'quoted from the sources and chosen by matching words. No model wrote or judged them.';
  const down = search?.sources.filter(({ state }) => state === 'down').map(({ source }) => source) ?? [];
  return [
    ...(isExtractive ? [`This report is extractive: its findings are passages ${how}`] : []),
    ...(!isExtractive && quoted > 0
      ? [`This report is partly extractive: the findings in quotation marks are ${how}`]
      : []),
    ...(down.length > 0
      ? [`This cycle is incomplete: ${down.join(' and ')} ${down.length > 1 ? 'were' : 'was'} down.`]
      : []),
  ];
}

export function markdownOf(data: ReportData): string {
  const { name, goal } = data.mission;
  const title = shortened(name ?? goal, TITLE_CHARS);
  const blocks = [
    `# ${markdownText(title)}`,
    ...(title === goal ? [] : [wrapped(`Goal: ${markdownText(goal)}`)]),
    wrapped(standing(data)),
    ...caveats(data).map((caveat) => wrapped(caveat)),
    ...workSections(data),
    ...findingsSections(data),
    ...hypothesesSection(data),
    ...contradictionsSection(data),
    ...section('Still open', data.frontier.map((lead) => bullet(markdownText(lead))).join('\n')),
    ...reviewsSection(data),
    ...searchSection(data),
    ...referencesSection(data),
  ];
  return `${blocks.join('\n\n')}\n`;
}
