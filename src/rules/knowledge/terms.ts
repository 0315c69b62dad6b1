/** How text is cut into the terms that are indexed and searched for. It needs no dictionary, so all nodes agree. */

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

function termsOf(text: string, cutRun: (characters: string[]) => string[]): string[] {
  if (ASCII.test(text)) return (text.toLowerCase().match(ASCII_WORD) ?? []).map(termOf);
  const folded = text.normalize('NFKD').toLowerCase().replace(OPTIONAL_MARKS, '').normalize('NFC');
  return (folded.match(WORD) ?? []).flatMap((word) =>
    // Splitting on a capturing group puts the captured runs at the odd indexes.
    word.split(UNSPACED_RUN).flatMap((part, at) => (at % 2 === 1 ? cutRun([...part]) : part ? termOf(part) : [])),
  );
}

export function indexTerms(text: string): string[] {
  return termsOf(text, (characters) => [...characters, ...pairsIn(characters)]);
}

/** Stop words count only in a query that has nothing else. */
export function queryTerms(query: string): string[] {
  const all = [...new Set(termsOf(query, (characters) => (characters.length > 1 ? pairsIn(characters) : characters)))];
  const telling = all.filter((term) => !STOP_WORDS.has(term));
  return (telling.length > 0 ? telling : all).slice(0, MAX_QUERY_TERMS);
}
