import type { Findings } from '../../rules/knowledge/findings.js';
import { oneLine } from './text.js';

export function findingsLines({
  cards = [],
  hypotheses = [],
  frontier = [],
  rechecks = [],
  goalMet,
  plan,
}: Findings): string[] {
  return [
    ...cards.map(
      ({ type, confidence, title, content }) => `Card (${type}, ${confidence}): ${title ? `${title}: ` : ''}${content}`,
    ),
    ...hypotheses.flatMap(({ id, status, confidence, statement = '', evidence = [] }) => [
      `Hypothesis (${[id ?? 'new', status, confidence].filter((part) => part !== undefined).join(', ')}) ${statement}`,
      ...evidence.map(({ stance, text }) => `  ${stance}: ${text}`),
    ]),
    ...rechecks.map(({ id, quote, standing }) => `Recheck (${standing}): ${id}${quote ? `: ${quote}` : ''}`),
    ...frontier.map((lead) => `Frontier: ${lead}`),
    ...(goalMet === undefined ? [] : [`The goal is ${goalMet ? 'met' : 'not met yet'}.`]),
    ...(plan ? [`Proposed for the next cycle: ${plan.map(({ step_id }) => step_id).join(', ')}`] : []),
  ].map((line) => oneLine(line));
}
