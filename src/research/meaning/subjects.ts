/** Whether two texts are about the same thing, as far as their words show. */
import { stemsOf } from '../agent/text/words.js';
import type { Pair } from './judge.js';

const ARTICLE = /^(?:the|an?) /i;
const CODE_NAME = /\p{L}\d|[\p{L}\d]\p{Lu}/u;
const OPENING_PHRASE = /^(?:in|at|on|among|after|for|during)\b[^,]*, /i;
/** Two cards that share less are seldom about one thing, and each pair takes the model a third of a second. */
const LEAST_OVERLAP = 0.4;

/** The share of their terms that both texts have. */
export function termOverlap(a: string, b: string): number {
  const [ofA, ofB] = [new Set(stemsOf(a)), new Set(stemsOf(b))];
  return (2 * [...ofA].filter((stem) => ofB.has(stem)).length) / (ofA.size + ofB.size || 1);
}

/** An English statement nearly always opens with its subject. */
function namesSubjectOf(statement: string, text: string): boolean {
  const [subject = ''] = stemsOf(statement.replace(OPENING_PHRASE, ''));
  return stemsOf(text).includes(subject);
}

/** The model does not know a name such as BRCA1, and takes a passage about any other for support. */
export function couldSupport({ passage, claim, context = '' }: Pair): boolean {
  const [first = ''] = claim.replace(ARTICLE, '').split(' ');
  if (!CODE_NAME.test(first)) return true;
  const stems = stemsOf(`${context} ${passage}`);
  return stemsOf(first).some((stem) => stems.includes(stem));
}

/** An entailment model takes "Warfarin raises the risk" to contradict "Aspirin lowers the risk". This rules that out. */
export function couldConflict({ passage, claim, context }: Pair): boolean {
  if (context !== undefined) return namesSubjectOf(claim, `${context} ${passage}`);
  return (
    termOverlap(passage, claim) >= LEAST_OVERLAP && (namesSubjectOf(claim, passage) || namesSubjectOf(passage, claim))
  );
}
