/** Splits a record into quotable passages: whole sentences, each with the one before if it refers back to that. */
import type { SourceRecord } from '../../sources/record.js';
import { isMarkdown, paragraphsOf, withoutMarkup } from './paragraphs.js';
import { isWhole, sentencesOf, singleSpaced } from './sentences.js';
import { stemsOf } from './words.js';

export interface Passage {
  readonly record: SourceRecord;
  readonly heading: string;
  /** The whole paragraph that contains it. */
  readonly paragraph: string;
  /** The exact text of the source, with white space normalised. */
  readonly quote: string;
  /** The same without Markdown. */
  readonly text: string;
}

const MAX_CHARS = 700;
const FEWEST_TERMS = 3;
const REFERS_BACK =
  /^(?:It|Its|They|Their|Them|This(?! (?:paper|study|work|review|article|trial))|These|That|Those|Such|So|But|Then|Otherwise|However|Instead|Either|Both|Neither|Each (?:is|has)|One that|If (?:it|they|so|not|that)|The (?:same|other|rest|latter|former))\b/;
/** What is left of a sentence that began on another page, or before a block of code. */
const STARTS_MIDWAY = /^(?:\p{Ll}+[ ,]|[,;:)])/u;
const NOT_PROSE = /\s\|\s.*\s\|\s|©|\bAll rights reserved\b|\?["”]?$/;

function runsOf(paragraph: string): string[] {
  const runs: string[] = [];
  let isOpen = false;
  for (const sentence of sentencesOf(paragraph)) {
    if (!isWhole(sentence) || STARTS_MIDWAY.test(sentence)) {
      isOpen = false;
      continue;
    }
    const joins = isOpen && REFERS_BACK.test(sentence) && (runs.at(-1) ?? '').length + sentence.length <= MAX_CHARS;
    runs.push(joins ? runs.pop() + sentence : sentence);
    isOpen = true;
  }
  return runs.map((run) => run.trim());
}

export function passagesOf(record: SourceRecord): Passage[] {
  return paragraphsOf(record).flatMap(({ text: paragraph, heading }) =>
    runsOf(paragraph).flatMap((quote) => {
      if (quote.length > MAX_CHARS || NOT_PROSE.test(quote)) return [];
      const text = isMarkdown(record) ? withoutMarkup(quote) : singleSpaced(quote);
      return stemsOf(text).length >= FEWEST_TERMS ? { record, heading, paragraph, quote, text } : [];
    }),
  );
}
