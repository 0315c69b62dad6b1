/** An approval, or a claim that a goal is met, counts only if nothing in the answer casts doubt on it. */
import { MARK } from './forms.js';
import type { Answer, Found } from './objects.js';
import { disowns, isAssent } from './prose.js';
import { isQuotedFrom } from './quotation.js';
import { THINKING_CLOSES, THINKING_OPENS } from './thinking.js';

const QUOTED_CHARS = 200;

export const HOW_TO_END = `End with your own in one ${MARK} block, and write nothing after it.`;

function isInThinking(before: string): boolean {
  const opens = new RegExp(`(?<!\`)(?:${THINKING_OPENS.source})(?![ .,"'\`])`, 'gi');
  let last = -1;
  for (const { index } of before.matchAll(opens)) last = index;
  return last >= 0 && !THINKING_CLOSES.test(before.slice(last));
}

/** Why the object may not be the agent's own last word. `sources` are the texts that other agents wrote for it. */
export function doubtAbout(answer: Answer, found: Found, sources: readonly string[]): string | undefined {
  if (answer.around(found) === '') return undefined;
  const isMarked = found.place === 'marked';
  if (isQuotedFrom(isMarked ? sources.filter((source) => source.includes(MARK)) : sources, found)) {
    return 'the inputs hold the same JSON, so it may be a quotation. Give reasons in your own words inside it';
  }
  const after = answer.after(found).trim();
  if (!isAssent(after) || THINKING_CLOSES.test(after)) {
    return `the text after it may take it back: ${JSON.stringify(after.slice(0, QUOTED_CHARS))}`;
  }
  if (isInThinking(answer.before(found))) return 'it may be part of thinking that never ends';
  const leadIn = answer.leadIn(found);
  if (found.place === 'code' || (!isMarked && disowns(leadIn, !answer.startsLine(found)))) {
    return `it may be a draft or a quotation, since it follows ${JSON.stringify(leadIn)}`;
  }
  return undefined;
}
