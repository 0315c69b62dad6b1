/** Finds a quotation in a record, and its place in the original file. */
import { type Place, placeAt } from '../sources/place.js';
import type { SourceRecord } from '../sources/record.js';
import { plainTypography, type Span, spansOfQuotation, startOfQuotation } from './quotations.js';

const NOT_A_LETTER = /[^\p{L}\p{N}]+/gu;
const HYPHEN_IN_WORD = /(?<=\p{L})-(?=\p{L})/gu;
/** Markdown repeats this mark on each line of a block quotation, even within a sentence. */
const BLOCK_QUOTE_MARKS = /^[ \t]*(?:> ?)+/gm;
const CHARACTERS = new Intl.Segmenter('en', { granularity: 'grapheme' });

const lettersIn = (plain: string): number => plain.replace(NOT_A_LETTER, '').length;

/** How much punctuation stands before the first letter or space, and after the last. */
const openingMarks = (text: string): number => /^[^\p{L}\p{N}\s]*/u.exec(text)?.[0].length ?? 0;
const closingMarks = (text: string): number => /[^\p{L}\p{N}\s]*$/u.exec(text)?.[0].length ?? 0;

const plainTexts = new WeakMap<SourceRecord, string>();

function plainTextOf(record: SourceRecord): string {
  const plain = plainTexts.get(record) ?? plainTypography(record.text ?? record.abstract);
  plainTexts.set(record, plain);
  return plain;
}

/** The text and the quotation, in each form in which they may be compared. No form adds or removes a letter. */
function* formsOf(record: SourceRecord, quotation: string): Generator<[text: string, quotation: string]> {
  yield [plainTextOf(record), quotation];
  if (record.format === 'markdown')
    yield [plainTypography((record.text ?? '').replace(BLOCK_QUOTE_MARKS, '')), quotation];
  // A PDF does not say whether a hyphen at the end of a line belongs to the word, so either reading is true to it.
  if (record.format === 'pdf')
    yield [plainTextOf(record).replace(HYPHEN_IN_WORD, ''), plainTypography(quotation).replace(HYPHEN_IN_WORD, '')];
}

/** The first form of the text that holds the quotation, and where. */
function findIn(record: SourceRecord, quotation: string): { plain: string; spans: Span[] } | undefined {
  for (const [plain, quoted] of formsOf(record, quotation)) {
    const spans = spansOfQuotation(quoted, plain);
    if (spans.length > 0) return { plain, spans };
  }
  return undefined;
}

/** Whether the record's text, abstract or title holds the quotation. */
export const holdsQuotation = (record: SourceRecord, quotation: string): boolean =>
  findIn(record, quotation) !== undefined || startOfQuotation(quotation, plainTypography(record.title)) !== undefined;

/** The character that holds the next letter after `count` of them. It halves the text until one is left. */
function letterAfter(text: string, count: number): Span {
  const characters = CHARACTERS.segment(text);
  let [start, end, left] = [0, text.length, count];
  for (;;) {
    const { index = start, segment = '' } = characters.containing((start + end) >> 1) ?? {};
    const cut = index > start ? index : index + segment.length;
    if (cut >= end) return { start, end };
    const letters = lettersIn(plainTypography(text.slice(start, cut)));
    if (left < letters) end = cut;
    else [start, left] = [cut, left - letters];
  }
}

/** Where the quotation first stands in the record's own text, or else its abstract. An ellipsis parts spans. */
export function spansIn(record: SourceRecord, quotation: string): Span[] {
  const text = record.text ?? record.abstract;
  const { plain = '', spans = [] } = findIn(record, quotation) ?? {};
  // Plain typography moves offsets but keeps the letters, so counting them leads back to the text.
  return spans.flatMap(({ start, end }) => {
    const part = plain.slice(start, end);
    const [before, letters] = [lettersIn(plain.slice(0, start)), lettersIn(part)];
    if (letters === 0) return [];
    const [first, last] = [letterAfter(text, before).start, letterAfter(text, before + letters - 1).end];
    const opening = text.slice(Math.max(0, first - openingMarks(part)), first);
    const closing = text.slice(last, last + closingMarks(part));
    return { start: first - closingMarks(opening), end: last + openingMarks(closing) };
  });
}

/** Where the quotation first starts. Undefined if the record is not a file's, or its text does not hold the quotation. */
export function placeOf(record: SourceRecord, quotation: string): Place | undefined {
  const { text, anchors } = record;
  const found = anchors && findIn(record, quotation);
  if (!text || !anchors || !found) return undefined;
  let letters = lettersIn(found.plain.slice(0, found.spans[0]?.start));
  const lineStarts = Array.from(text.matchAll(/\n/g), ({ index }) => index + 1);
  const starts = [...anchors.map(({ at }) => at), ...lineStarts].sort((a, b) => a - b);
  for (const [index, start] of starts.entries()) {
    letters -= lettersIn(plainTypography(text.slice(start, starts[index + 1])));
    if (letters < 0) return placeAt(text, anchors, start);
  }
  return undefined;
}
