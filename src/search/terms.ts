/** How text is cut into the terms that are indexed and searched for. It needs no dictionary, so all nodes agree. */
import anyAscii from 'any-ascii';
import { stemmer } from 'stemmer';

const MAX_TERM_CHARS = 64;
const MAX_QUERY_TERMS = 64;

/** Scripts that put no space between words, or that join particles to them. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => `\\p{Script=${script}}`)
  .join('')
  .concat('ー');
const WORD = /[\p{L}\p{N}\p{M}]+/gu;
const UNSPACED_RUN = new RegExp(`([${UNSPACED}]+)`, 'u');
/** Accents, and the vowel marks that Hebrew and Arabic mostly leave out. Other scripts' marks change the word. */
const OPTIONAL_MARKS = /(?<=[\p{Script=Latin}\p{Script=Greek}\p{Script=Hebrew}\p{Script=Arabic}])\p{M}+/gu;
/** Soft hyphens, joiners, the Arabic tatweel, and the letters like an apostrophe that are seldom typed: Hawaiʻi. */
const IGNORED = /[\u00ad\u2060\u0640ʻʼʾʿ]|\u200c|\u200d/g;
/** Latin letters that do not decompose into a base and an accent, such as ł, ø, ß and œ, and other scripts' digits. */
const SPELT_IN_ASCII = /(?!\p{ASCII})[\p{Script=Latin}\p{Nd}]/gu;
/** Letters that writers of one language use for each other. */
const SAME_LETTERS: Readonly<Record<string, string>> = { ς: 'σ', ё: 'е', ى: 'ي', ی: 'ي', ک: 'ك' };
const HAS_A_DOUBLE = new RegExp(`[${Object.keys(SAME_LETTERS).join('')}]`, 'g');
const ENGLISH_WORD = /^[a-z]{4,}$/;
/** How each of Porter's suffixes ends. Testing for them is many times as quick as running the stemmer. */
const SUFFIX_END = /(?:[esy]|ed|ing|[alu]l|[cglt]i|[eo]r|ion|ism|ic|nt|ou)$/;
const SHORTEST_STEM = 3;
const ASCII = /^\p{ASCII}*$/u;
const ASCII_WORD = /[a-z0-9]+/g;

const STOP_WORDS = new Set(
  'a an and are as at be by do does for from how in is it of on or that the this to was what which with'
    .split(' ')
    .map(singularOf),
);

function singularOf(word: string): string {
  if (word.length < 4 || !word.endsWith('s') || /(ss|us)$/.test(word)) return word;
  if (word.length > 4 && word.endsWith('ies')) return `${word.slice(0, -3)}y`;
  return word.slice(0, /(ss|x|sh)es$/.test(word) ? -2 : -1);
}

const termOf = (word: string): string => singularOf(word.slice(0, MAX_TERM_CHARS));
const pairsIn = (characters: readonly string[]): string[] =>
  characters.slice(1).map((next, at) => characters[at] + next);

function folded(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(IGNORED, '')
    .replace(OPTIONAL_MARKS, '')
    .normalize('NFC')
    .replace(SPELT_IN_ASCII, (letter) => anyAscii(letter).toLowerCase().match(ASCII_WORD)?.join('') ?? letter)
    .replace(HAS_A_DOUBLE, (letter) => SAME_LETTERS[letter] as string);
}

function termsOf(text: string, cutRun: (characters: string[]) => string[]): string[] {
  if (ASCII.test(text)) return (text.toLowerCase().match(ASCII_WORD) ?? []).map(termOf);
  return (folded(text).match(WORD) ?? []).flatMap((word) =>
    // Splitting on a capturing group puts the captured runs at the odd indexes.
    word.split(UNSPACED_RUN).flatMap((part, at) => (at % 2 === 1 ? cutRun([...part]) : part ? termOf(part) : [])),
  );
}

/** The words of a text, in order: in lower case, without accents, and in the singular. */
export function indexTerms(text: string): string[] {
  return termsOf(text, (characters) => [...characters, ...pairsIn(characters)]);
}

/** Stop words count only in a query that has nothing else. */
export function queryTerms(query: string): string[] {
  const all = [...new Set(termsOf(query, (characters) => (characters.length > 1 ? pairsIn(characters) : characters)))];
  const telling = all.filter((term) => !STOP_WORDS.has(term));
  return (telling.length > 0 ? telling : all).slice(0, MAX_QUERY_TERMS);
}

/** What the forms of an English word share, by Porter's algorithm. Any other term is its own stem. */
export function stemOf(term: string): string {
  const stem = SUFFIX_END.test(term) && ENGLISH_WORD.test(term) ? stemmer(term) : term;
  return stem.length < SHORTEST_STEM ? term : stem;
}

/**
 * What every term with this stem begins with, or nothing if the stem has no other forms. Stemming can write a last
 * letter: hoping, happy, possibility.
 */
export function rootOf(stem: string): string | undefined {
  return stem.length >= SHORTEST_STEM && /^[a-z]+$/.test(stem) ? stem.replace(/[eil]$/, '') : undefined;
}
