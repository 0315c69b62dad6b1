/** The sections that are added to a prompt when its step belongs to a mission. */
import type { HeldStep } from '../operations/shapes.js';
import { CARD_TYPES, LINK_TYPES } from '../rules/knowledge/cards.js';
import { HYPOTHESIS_STATUSES } from '../rules/knowledge/hypotheses.js';
import { FORMS, MARK, marked } from './answers/forms.js';
import { fenced } from './fences.js';

/** Evidence piles up over weeks, and the step file has all of it. */
const LATEST_EVIDENCE = 5;

const HOW_TO_REPORT = `Print your work. Then, to pass anything on to later cycles or to report that you failed, end with one fenced block of JSON marked \`${MARK}\`, in this form. Every field is optional, and the text before the block becomes the result of this step.

${marked(FORMS.report)}

- \`cards\`: what you learnt that is new, one claim to a card, each as \`{"type": "finding", "content": "...", "confidence": 0.7, "tags": ["..."]}\`. The types are ${CARD_TYPES.join(', ')}. To tie it to a card above, add \`"links": [{"type": "supports", "to": "card_..."}]\`; the link types are ${LINK_TYPES.join(', ')}.
- \`hypotheses\`: \`{"statement": "..."}\` for a new one. For a known one, \`{"id": "h1", "evidence": [{"stance": "for", "text": "..."}]}\`, where the stance is for or against. Either may set \`confidence\`, from 0 to 1, and \`status\`: ${HYPOTHESIS_STATUSES.join(', ')}.
- \`frontier\`: short texts that say what is promising or still open. They replace the last cycle's, so repeat any that still hold.
- \`goalMet\`: true only if the whole goal is reached. That ends the mission.
- \`cost\` and \`tokens\`: what this step cost in US dollars and in tokens, only if you know. Never estimate them.
- \`artifacts\`: files to attach, each as \`{"artifact_type": "report", "content": "..."}\`.`;

const HOW_TO_PROPOSE =
  '- `plan`: other steps for the next cycle, only if it should go differently, each as ' +
  '`{"step_id": "...", "description": "...", "depends_on": ["..."]}`, with `"kind": "review"` or an `"action"` where it has one. ' +
  "A plan is declined unless it keeps every action of the mission's own plan, and a review if that has one.";

const HOW_TO_RESEARCH =
  `Answer in the form that your step describes. Cards go in a last fenced block of JSON marked \`${MARK}\`, as a list under "cards". ` +
  'Each needs its `citations`, and each piece of evidence must name its source.';

export function howToReport({ role, stage }: HeldStep): string {
  if (stage) return HOW_TO_RESEARCH;
  return role === 'explorer' ? `${HOW_TO_REPORT}\n${HOW_TO_PROPOSE}` : HOW_TO_REPORT;
}

export function placeInMission({ cycle, role }: HeldStep): string[] {
  if (cycle === undefined) return [];
  return [
    `This is cycle ${cycle} of a mission, in which each cycle builds on the last.${role ? ` Your role is ${role}.` : ''}`,
  ];
}

/** Each item is one line of JSON, so that no item can pose as two. */
function listing(title: string, items: unknown[]): string[] {
  return items.length > 0 ? [`### ${title}`, fenced(items.map((item) => JSON.stringify(item)).join('\n'))] : [];
}

export function learntSoFar({ checkpoint, cards = [] }: HeldStep): string[] {
  const { frontier = [], hypotheses = [], knowledgeCards = 0 } = checkpoint ?? {};
  return [
    ...listing('Frontier: what is promising or still open', frontier),
    ...listing(
      'Hypotheses',
      hypotheses.map((one) => ({
        ...one,
        evidence: one.evidence.slice(-LATEST_EVIDENCE).map(({ stance, text }) => ({ stance, text })),
      })),
    ),
    ...listing(
      `Knowledge cards (the mission has made ${knowledgeCards})`,
      cards.map(({ id, type, title, content, confidence, tags, contested }) => ({
        id,
        type,
        title: content.startsWith(title.replace(/…$/, '')) ? undefined : title,
        content,
        confidence,
        tags,
        contested: contested || undefined,
      })),
    ),
  ];
}
