/** Finds a quotation in a record, and its place in the original file. */
import { type Place, placeAt } from '../sources/place.js';
import type { SourceRecord } from '../sources/record.js';
import { plainTypography, startOfQuotation } from './quotations.js';

const NOT_A_LETTER = /[^\p{L}\p{N}]+/gu;
const HYPHEN_IN_WORD = /(?<=\p{L})-(?=\p{L})/gu;
/** Markdown repeats this mark on each line of a block quotation, even within a sentence. */
const BLOCK_QUOTE_MARKS = /^[ \t]*(?:> ?)+/gm;

const lettersIn = (plain: string): number => plain.replace(NOT_A_LETTER, '').length;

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

/** The part of the text that comes before the quotation, in plain typography. */
function textBefore(record: SourceRecord, quotation: string): string | undefined {
  for (const [text, quoted] of formsOf(record, quotation)) {
    const start = startOfQuotation(quoted, text);
    if (start !== undefined) return text.slice(0, start);
  }
  return undefined;
}

/** Whether the record's text, abstract or title holds the quotation. */
export const holdsQuotation = (record: SourceRecord, quotation: string): boolean =>
  textBefore(record, quotation) !== undefined ||
  startOfQuotation(quotation, plainTypography(record.title)) !== undefined;

/** Where the quotation first starts. Undefined if the record is not a file's, or its text does not hold the quotation. */
export function placeOf(record: SourceRecord, quotation: string): Place | undefined {
  const { text, anchors } = record;
  const before = anchors && textBefore(record, quotation);
  if (!text || !anchors || before === undefined) return undefined;
  // Plain typography moves offsets but keeps the letters, so counting them leads back to the text.
  let letters = lettersIn(before);
  const lineStarts = Array.from(text.matchAll(/\n/g), ({ index }) => index + 1);
  const starts = [...anchors.map(({ at }) => at), ...lineStarts].sort((a, b) => a - b);
  for (const [index, start] of starts.entries()) {
    letters -= lettersIn(plainTypography(text.slice(start, starts[index + 1])));
    if (letters < 0) return placeAt(text, anchors, start);
  }
  return undefined;
}
