/** Splits a record into quotable passages: whole sentences, each with the one before if it refers back to that. */
import type { SourceRecord } from '../../sources/record.js';
import { withoutMarkup } from './blocks.js';
import { isMarkdown, type Paragraph, paragraphsOf } from './paragraphs.js';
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
const FEWEST_TERMS = 2;
/** A shorter item with no full stop is a label. One in lower case is more often the end of the sentence above the list. */
const FEWEST_ITEM_WORDS = { capitalised: 4, lowerCase: 6 };
const WORDS = new Intl.Segmenter('en', { granularity: 'word' });
const LEADS_ON = /(?:[:,：]|\b(?:and|or))[*_]*\s*$/;
const REFERS_BACK =
  /^(?:It|Its|They|Their|Them|This(?! (?:paper|study|work|review|article|trial))|These|That|Those|Such|So|But|Then|Otherwise|However|Instead|Either|Both|Neither|Each (?:is|has)|One that|If (?:it|they|so|not|that)|The (?:same|other|rest|latter|former))\b/;
/** What is left of a sentence that began on another page, or before a block of code. */
const STARTS_MIDWAY = /^(?:\p{Ll}+[ ,]|[,;:)])/u;
const NOT_PROSE = /\s\|\s.*\s\|\s|©|\bAll rights reserved\b|\?["”]?$/;

function isStatement(item: string): boolean {
  const words = [...WORDS.segment(item.slice(0, MAX_CHARS))].filter(({ isWordLike }) => isWordLike).length;
  return !LEADS_ON.test(item) && words >= FEWEST_ITEM_WORDS[STARTS_MIDWAY.test(item) ? 'lowerCase' : 'capitalised'];
}

function runsOf({ text, isItem }: Paragraph): string[] {
  const runs: string[] = [];
  let isOpen = false;
  for (const sentence of sentencesOf(text)) {
    const isSentence = isWhole(sentence) && !STARTS_MIDWAY.test(sentence);
    if (!isSentence && !(isItem && isStatement(sentence))) {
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
  return paragraphsOf(record).flatMap((paragraph) =>
    runsOf(paragraph).flatMap((quote) => {
      if (quote.length > MAX_CHARS || NOT_PROSE.test(quote)) return [];
      const text = isMarkdown(record) ? withoutMarkup(quote) : singleSpaced(quote);
      return stemsOf(text).length >= FEWEST_TERMS
        ? { record, heading: paragraph.heading, paragraph: paragraph.text, quote, text }
        : [];
    }),
  );
}
