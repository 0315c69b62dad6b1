/** The words that carry a text's meaning. Stop words and stems are English; other languages match word for word. */
import { indexTerms, stemOf } from '../../../search/terms.js';

const wordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

const STOP_WORDS = wordSet(`
  a about after all also am among an and any are as at be because been before being between both but by can could did do does
  during each either for from had has have he her here his how i if in into is it its itself may me might more most much must
  my no nor not of on once one only or other our over own s shall she should so some such t than that the their them then there
  these they this those through to too under until up upon us very via was we were what when where whether which while who whom
  whose why will with within would you your`);

/** Words that say what to do with a topic, and not what the topic is. */
const ASKING_WORDS = wordSet(`
  compare current describe determine discover evidence explain explore find happen happened happens identify investigate know
  known latest learn literature monitor new papers please recent research review say says summarise summarize survey tell track
  understand watch`);
/** Request words that can also be nouns: "code review", "a heart monitor". */
const THINGS = wordSet('monitor review survey track watch');
/** Request words that belong to the topic only when another topic word follows: "research funding". */
const QUALIFIERS = wordSet('evidence literature research');
const BEFORE_A_REQUEST = wordSet('also and can could i me please then to us we would you');
const AFTER_A_REQUEST = wordSet('a about all an any how into of on the what whether');
const REPORTS = /^(?:show|suggest|indicate|support|exist|link)(?:s|ed|ing)?$/;
/** Almost any paper, or any request for a review, has these whatever its subject. */
const GENERAL_WORDS = `
  advance affect application approach brief comprehensive detailed development effect give impact important influence main method
  overview progress provide result role study summary technique trend use used using way`;
/** These leave their meaning to the word after them: "goes blind", "make a choice". */
const LIGHT_VERBS = wordSet('go goe get make take put come becom');
/** "Do I need" is answered by "you need". */
const AS_ANSWERED = new Map(Object.entries({ i: 'you', we: 'you', my: 'your', our: 'your' }));
const PHRASAL_VERB = /\b([a-z]{3,20})(?=(?: it| them)?[ -](up|down|in|out|on|off|over|back)\b)/g;

/** The answer gives an amount, and seldom repeats these words. */
export const ASKS_AN_AMOUNT = /\bhow (?:many|much|long|often|old|big|large|far|fast)\b/i;

const ASKS_YES_OR_NO = /^(?:do|does|did|is|are|was|were|can|could|will|should) (?!(?:i|we|you|it|they|there)\b)/i;

const ASKS_FOR_A_REVIEW = /^(?:please )?write\b|\bstate[ -]of[ -]the[ -]art\b|\bliterature review\b/gi;

const WORDS = new Intl.Segmenter('en', { granularity: 'word' });
const HYPHENATED = /[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)+|[^\s-]+/gu;
const PARTICLE = /^(\p{Script=Hiragana}+|[的了是在和与吗呢有对]|什么|如何|哪些)$/u;
const LONE_CHARACTER = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Script=Thai}]$/u;

export function stemsOf(text: string): string[] {
  const telling = text.replace(/[\p{L}\p{N}\p{M}]+/gu, (word) => (STOP_WORDS.has(word.toLowerCase()) ? '' : word));
  return indexTerms(telling).map(stemOf);
}

/** Each word with the next, stop words included, since an answer often repeats a question's turn of phrase. */
export function wordPairsOf(text: string): Set<string> {
  const stems = indexTerms(text).map((term) => AS_ANSWERED.get(term) ?? stemOf(term));
  return new Set(stems.slice(1).map((stem, at) => `${stems[at]} ${stem}`));
}

/** The stems of each verb that has a particle, and of the one word that the two would make: "back up" and "backup". */
export function compoundsIn(text: string): { verb: string; whole: string }[] {
  return [...text.toLowerCase().matchAll(PHRASAL_VERB)].flatMap(([, word = '', particle]) =>
    stemsOf(word).map((verb) => ({ verb, whole: stemOf((/(?:s|ed|ing)$/.test(word) ? verb : word) + particle) })),
  );
}

export const isLightVerb = (stem: string): boolean => LIGHT_VERBS.has(stem);

function wordsOf(text: string): string[] {
  return (text.match(HYPHENATED) ?? []).flatMap((part) =>
    part.includes('-')
      ? part
      : [...WORDS.segment(part)].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : [])),
  );
}

const isInformative = (word: string): boolean => !STOP_WORDS.has(word) && !PARTICLE.test(word);
const namesTopic = (word = ''): boolean => word !== '' && isInformative(word) && !ASKING_WORDS.has(word);

/** Only a word's position distinguishes the request in "review the trials" from the topic in "peer review". */
function isTopical(word: string, at: number, clause: readonly string[]): boolean {
  if (!ASKING_WORDS.has(word)) return isInformative(word);
  const [before, after = ''] = [clause[at - 1], clause[at + 1]];
  if (namesTopic(before) && (THINGS.has(word) || word === 'current')) return true;
  if (before === undefined || BEFORE_A_REQUEST.has(before) || ASKING_WORDS.has(before)) return false;
  if (QUALIFIERS.has(word)) return namesTopic(after) && !REPORTS.test(after);
  return THINGS.has(word) && !AFTER_A_REQUEST.has(after) && !ASKING_WORDS.has(after);
}

/** What a question is about, in its own words and order. */
export function keyWordsOf(question: string): string[] {
  const plain = question.toLowerCase().replace(/['’]s\b/g, '');
  const clauses = plain.split(/[.,:;?!]\s/).map(wordsOf);
  const words = clauses.flat();
  const topical = clauses.flatMap((clause) => clause.filter(isTopical));
  return [...new Set([topical, words.filter(isInformative)].find(({ length }) => length > 0) ?? words)];
}

const GENERAL_STEMS = new Set(stemsOf(GENERAL_WORDS));

/** A word of an unspaced script is matched by its pairs of characters, since single ones are everywhere. */
function matchedStemsOf(word: string): string[] {
  const all = stemsOf(word);
  return all.length > 1 ? all.filter((stem) => !LONE_CHARACTER.test(stem)) : all;
}

/** The stems that name a question's subject, in its order. General words count only if it has no others. */
export function keyTermsOf(question: string): string[] {
  const terms = [
    ...new Set(keyWordsOf(question.replace(ASKS_AN_AMOUNT, '').replace(ASKS_FOR_A_REVIEW, '')).flatMap(matchedStemsOf)),
  ];
  const specific = terms.filter((term) => !GENERAL_STEMS.has(term));
  return specific.length > 0 ? specific : terms;
}

/** The first stem of what a question for a yes or a no is about: "Does tea stain?". A pronoun names no subject. */
export const subjectOf = (question: string): string | undefined =>
  ASKS_YES_OR_NO.test(question.trim()) ? keyTermsOf(question)[0] : undefined;

/** Equal for texts that differ only in case, spacing, punctuation or markup. */
export const gistOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/(?<=\d)[.,](?=\d)/g, 'p')
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, '');
