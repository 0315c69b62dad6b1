/** The words that carry a text's meaning. Stop words and stems are English; other languages match word for word. */
import { stemmer } from 'stemmer';
import { indexTerms } from '../../../rules/knowledge/terms.js';

export const wordSet = (words: string): ReadonlySet<string> => new Set(words.trim().split(/\s+/));

const STOP_WORDS = wordSet(`
  a about after all also am among an and any are as at be because been before being between both but by can could did do does
  during each either for from had has have he her here his how i if in into is it its itself may me might more most much must
  my no nor not of on once one only or other our over own s shall she should so some such t than that the their them then there
  these they this those through to too under until up upon us very via was we were what when where whether which while who whom
  whose why will with within would you your`);

/** They say what to do with a topic, and not what the topic is. */
const ASKING_WORDS = wordSet(`
  compare current describe determine discover evidence explain explore find happen happened happens identify investigate know
  known latest learn literature monitor new papers please recent research review say says summarise summarize survey tell track
  understand watch`);

const WORDS = new Intl.Segmenter('en', { granularity: 'word' });
const HYPHENATED = /[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)+|[^\s-]+/gu;
const PARTICLE = /^(\p{Script=Hiragana}+|[的了是在和与吗呢有对]|什么|如何|哪些)$/u;
const LONE_CHARACTER = /^[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Script=Thai}]$/u;

export function stemsOf(text: string): string[] {
  const telling = text.replace(/[\p{L}\p{N}\p{M}]+/gu, (word) => (STOP_WORDS.has(word.toLowerCase()) ? '' : word));
  return indexTerms(telling).map((term) => (/^[a-z]+$/.test(term) ? stemmer(term) : term));
}

function wordsOf(text: string): string[] {
  return (text.match(HYPHENATED) ?? []).flatMap((part) =>
    part.includes('-')
      ? part
      : [...WORDS.segment(part)].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : [])),
  );
}

/** What a question is about, in its own words and order. */
export function keyWordsOf(question: string): string[] {
  const words = [...new Set(wordsOf(question.toLowerCase().replace(/['’]s\b/g, '')))];
  const telling = words.filter((word) => !STOP_WORDS.has(word) && !PARTICLE.test(word));
  const topical = telling.filter((word) => !ASKING_WORDS.has(word));
  return [topical, telling].find(({ length }) => length > 0) ?? words;
}

/** A word of an unspaced script is matched by its pairs of characters, since single ones are everywhere. */
function matchedStemsOf(word: string): string[] {
  const all = stemsOf(word);
  return all.length > 1 ? all.filter((stem) => !LONE_CHARACTER.test(stem)) : all;
}

/** A question's terms, each as the stems that would do for it. "Cats or dogs" is one term. */
export function keyTermsOf(question: string): string[][] {
  const terms = new Map([...new Set(keyWordsOf(question).flatMap(matchedStemsOf))].map((stem) => [stem, [stem]]));
  for (const [, left = '', right = ''] of question.matchAll(
    /(?<![\p{L}\p{N}])([\p{L}\p{N}]+) or (?=([\p{L}\p{N}]+))/gu,
  )) {
    const [first = '', second = ''] = stemsOf(`${left} ${right}`);
    const earlier = terms.get(first);
    if (!earlier || !terms.has(second) || first === second) continue;
    terms.set(second, [...earlier, second]).delete(first);
  }
  return [...terms.values()];
}

/** Equal for texts that differ only in case, spacing, punctuation or markup. */
export const gistOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/(?<=\d)[.,](?=\d)/g, 'p')
    .replace(/[^\p{L}\p{N}\p{M}]+/gu, '');
