/** Splits a record into quotable passages: whole sentences, each with the one before if it refers back to that, rows and commands. */
import type { SourceRecord } from '../../sources/record.js';
import { type Display, withoutMarkup } from './blocks.js';
import { isMarkdown, type Paragraph, paragraphsOf, type Section, wholeOf } from './paragraphs.js';
import { isWhole, sentencesOf, singleSpaced } from './sentences.js';
import { stemsOf } from './words.js';

export interface Passage {
  readonly record: SourceRecord;
  readonly heading: string;
  readonly section?: Section;
  /** Set if it is not prose alone. */
  readonly kind?: Display['kind'];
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

type Wording = Pick<Passage, 'quote' | 'text' | 'kind'>;

function displayed({ text, display }: Paragraph): Wording[] {
  if (!display) return [];
  const leadIn = sentencesOf(text).at(-1) ?? '';
  const quote = `${leadIn} ${display.quote}`.trim();
  return [{ kind: display.kind, quote, text: `${withoutMarkup(leadIn)} ${display.text}`.trim() }];
}

export function passagesOf(record: SourceRecord): Passage[] {
  const plain = isMarkdown(record) ? withoutMarkup : singleSpaced;
  return paragraphsOf(record).flatMap((paragraph) => {
    const { heading, section } = paragraph;
    const whole = wholeOf(paragraph);
    const prose = runsOf(paragraph).filter((quote) => quote.length <= MAX_CHARS && !NOT_PROSE.test(quote));
    return [...prose.map((quote) => ({ quote, text: plain(quote) })), ...displayed(paragraph)]
      .filter(({ quote, text }) => quote.length <= MAX_CHARS && stemsOf(text).length >= FEWEST_TERMS)
      .map((wording) => ({ record, heading, section, paragraph: whole, ...wording }));
  });
}

/** By record, in the order given. */
export function byRecord(passages: readonly Passage[]): Passage[][] {
  const groups = new Map<string, Passage[]>();
  for (const passage of passages) {
    if (!groups.get(passage.record.id)?.push(passage)) groups.set(passage.record.id, [passage]);
  }
  return [...groups.values()];
}

/** A file of one paragraph is read as an abstract too. */
export const isAbstract = (ofRecord: readonly Passage[]): boolean =>
  ofRecord.every(({ record, paragraph }) => record.text === undefined || paragraph === ofRecord[0]?.paragraph);
