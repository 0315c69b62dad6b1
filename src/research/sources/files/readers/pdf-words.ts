/** Joins the words that a PDF breaks at the end of a line, and keeps the hyphens that belong to them. */
import { readFile } from 'node:fs/promises';
import wordListPath from 'word-list';

/** Any earlier parts of a compound, the two parts around the break, and what clings to the second. `\f` ends a page. */
const BROKEN =
  /(?<![\p{L}\p{N}‐-])((?:[\p{L}\p{N}]+[‐-])*)([\p{L}\p{N}]+)([‐\u00ad-]) *([\n\f]) *([\p{L}\p{N}]+)(\S*) ?/gu;
const WORD = /[\p{L}\p{N}]+(?:-[\p{L}\p{N}]+)*/gu;
const CJK = String.raw`[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}]`;
/** A shorter line may be a heading. */
const WRAPPED_CJK = new RegExp(String.raw`\n(?<=[^\n]{15}${CJK}\n)(?=${CJK})`, 'gu');
/** As in "pre- and post-operative". */
const AFTER_SUSPENDED_HYPHEN = /^(?:and|or|to|und|oder)$/;
/** These make compounds with any word, even one that the word list lacks. */
const COMPOUNDING = /^(?:self|non|well)-|-(?:based|dependent|induced|like|mediated|related|specific|treated|up)$/;
/** These are words too, but more often the first syllable of one that the word list lacks. */
const PREFIX =
  /^(?:anti|auto|bio|con|dis|hyper|hypo|inter|micro|mis|mono|multi|over|para|poly|pre|pro|sub|super|trans|under)$/;
const SHORTEST_WORD = 3;

let wordList: string | undefined;

/** The list is sorted, and is searched as one string: a set of its words would take 20 MB. */
function isListed(word: string, list: string): boolean {
  for (let low = 0, high = list.length; low < high; ) {
    const start = list.lastIndexOf('\n', (low + high - 1) >> 1) + 1;
    const end = list.indexOf('\n', start);
    const listed = list.slice(start, end);
    if (listed === word) return true;
    if (listed < word) low = end + 1;
    else high = start - 1;
  }
  return false;
}

/** What goes between the two parts. The document's own spelling elsewhere decides first, then English. */
function jointOf(
  first: string,
  second: string,
  isInCompound: boolean,
  written: ReadonlySet<string>,
  list: string,
): string {
  const [head, tail] = [first.toLowerCase(), second.toLowerCase()];
  if (written.has(`${head}-${tail}`)) return '-';
  if (/\d$/.test(head) || /^\d/.test(tail)) return '-';
  if (written.has(head + tail)) return '';
  if (/\p{Lu}$/u.test(first) !== /^\p{Lu}/u.test(second) || /^\p{Lu}\p{Ll}/u.test(second)) return '-';
  if (isListed(head + tail, list) && tail !== 'up') return '';
  if (AFTER_SUSPENDED_HYPHEN.test(tail)) return '- ';
  // Most pairs of letters are in the list, so they count only in a compound such as "state-of-the-art".
  const isWord = (part: string) =>
    (isInCompound || part.length >= SHORTEST_WORD) && (isListed(part, list) || written.has(part));
  return COMPOUNDING.test(`${head}-${tail}`) || (!PREFIX.test(head) && isWord(head) && isWord(tail)) ? '-' : '';
}

/** A word that is broken between two pages goes to the first. */
export async function withWholeWords(pages: readonly string[]): Promise<string[]> {
  wordList ??= `\n${await readFile(wordListPath, 'latin1')}\n`;
  const list = wordList;
  const text = pages.join('\f');
  const words = text.replace(BROKEN, ' ').toLowerCase().match(WORD) ?? [];
  const written = new Set(words);
  for (const word of words) {
    const parts = word.split('-');
    for (let at = 1; at < parts.length; at++) written.add(`${parts[at - 1]}-${parts[at]}`);
  }
  const join = (
    all: string,
    before: string,
    first: string,
    hyphen: string,
    end: string,
    second: string,
    rest: string,
  ) => {
    const isInCompound = before !== '' || rest.startsWith('-');
    const joint = hyphen === '\u00ad' ? '' : jointOf(first, second, isInCompound, written, list);
    const after = end === '\f' ? end : all.slice(all.trimEnd().length);
    return before + first + joint + second + rest + after;
  };
  return text.replace(BROKEN, join).replaceAll('\u00ad', '').replace(WRAPPED_CJK, '').split('\f');
}
