/** The order of a report: first what was learnt, and then how. */
import { shortened } from '../agent/wording.js';
import { answerSection } from './answer-section.js';
import type { ReportData } from './data.js';
import { markdownText } from './escaping.js';
import { contradictionsSection, findingsSections } from './findings-sections.js';
import { hypothesesSection } from './hypotheses-section.js';
import { bullet, section, wrapped } from './layout.js';
import {
  outcomeSection,
  referencesSection,
  reviewsSection,
  searchSection,
  unfinishedSection,
  unreadSection,
} from './method-sections.js';
import { cycleWarning, figuresList, newsSection, standing } from './progress-sections.js';

const TITLE_CHARS = 200;

export function markdownOf(data: ReportData): string {
  const { name, goal } = data.mission;
  const title = shortened(name ?? goal, TITLE_CHARS);
  const blocks = [
    `# ${markdownText(title)}`,
    ...(title === goal ? [] : [wrapped(`Goal: ${markdownText(goal)}`)]),
    ...(data.answer ? answerSection(data) : outcomeSection(data)),
    ...cycleWarning(data),
    ...hypothesesSection(data),
    ...findingsSections(data),
    ...contradictionsSection(data),
    ...section('Still open', data.frontier.map((lead) => bullet(markdownText(lead))).join('\n')),
    ...referencesSection(data),
    ...unreadSection(data),
    ...section('The mission', standing(data), figuresList(data)),
    ...unfinishedSection(data),
    ...newsSection(data),
    ...searchSection(data),
    ...reviewsSection(data),
  ];
  return `${blocks.join('\n\n')}\n`;
}
