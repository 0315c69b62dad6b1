/** The JSON objects in an answer, each with its place in the text, which tells an agent's own from one that it shows. */
import { closesBlock, FENCE_LINE } from '../fences.js';
import { isMark, isTaught, MARK } from './forms.js';
import { OBJECT_OPENING, type ScannedObject, scanObject } from './scan-object.js';
import { withoutTerminalCodes } from './terminal.js';
import { withoutThinking } from './thinking.js';

const LEAD_IN_CHARS = 200;
/** Past this many objects an answer is data, and only those near its end or with an answer's keys are examined. */
const MAX_EXAMINED = 10_000;
const TAIL_CHARS = 16_384;
const ANSWER_KEY = /memo\W|decision\W|verdict\W|goal_?met\W/i;
const MAX_WITH_ANSWER_KEYS = 100_000;
const MAX_OBJECTS = 4_000_000;
const TOO_MANY = `The answer holds over ${MAX_OBJECTS} JSON objects, or ${MAX_WITH_ANSWER_KEYS} that look like results. Attach such data as an artifact.`;
const TOKENS = new RegExp(`${FENCE_LINE.source}|${OBJECT_OPENING.source}`, 'gm');
const CLOSING_FENCE = /\s*(?:`+|~~~+|$)/y;

export interface Found extends ScannedObject {
  start: number;
  /** Where the object before it starts, and where that ends. */
  previousStart: number | undefined;
  gapStart: number;
  text: string;
  /** `block` if it opens a fenced block, and `code` if it is further into one. */
  place: 'marked' | 'block' | 'code' | 'prose';
  /** In a block with a long fence, which is how Markdown shows Markdown. */
  isNested: boolean;
  /** Where it starts and ends with the fences or backticks that hold nothing else. */
  outerStart: number;
  outerEnd: number;
}

interface Block {
  fence: string;
  start: number;
  isMarked: boolean;
  /** Where its first word is. */
  first: number;
}

/** Keys and values are compared without their case, spaces and punctuation. */
export const plain = (word: string): string => word.toLowerCase().replace(/[\s_*.!-]/g, '');

/** Every value that the object gives for these keys, which are plain. A null is no value. */
export function valuesOf({ members }: Found, ...keys: string[]): string[] {
  return members.filter(({ key, value }) => keys.includes(plain(key)) && !isNull(value)).map(({ value }) => value);
}

export const isNull = (value: string): boolean => value === 'null' || value === 'None';

function firstWordFrom(text: string, at: number): number {
  const offset = text.slice(at).search(/\S/);
  return offset < 0 ? text.length : at + offset;
}

/** What an agent printed, without its terminal codes and its thinking. */
export class Answer {
  readonly text: string;
  readonly #firstHeading: number;
  readonly #lastWord: number;
  #lastBlock = -1;
  #flaw: string | undefined;

  /** Throws if nothing but thinking was printed. */
  static from(printed: string): Answer {
    return new Answer(withoutThinking(withoutTerminalCodes(printed.replace(/^\ufeff/gm, ''))).trimEnd());
  }

  constructor(text: string) {
    this.text = text;
    this.#firstHeading = text.search(/^#{1,6} \S|^===+$/m);
    let last = text.length - 1;
    while (last >= 0 && ' \t\r\n`~.*)]'.includes(text[last] as string)) last--;
    this.#lastWord = last;
  }

  /** Outermost objects only, so that a part of one that breaks off never passes for the whole. */
  *objects(): Generator<Found> {
    const { text } = this;
    const tokens = new RegExp(TOKENS);
    let block: Block | undefined;
    let previousStart: number | undefined;
    let [seen, examined, gapStart] = [0, 0, 0];
    for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
      const { fence, info = '' } = match.groups ?? {};
      if (fence === undefined) {
        if (++seen > MAX_OBJECTS) throw new Error(TOO_MANY);
        const { index } = match;
        const { end } = scanObject(text, index, 0);
        const matters = examined < MAX_EXAMINED || block?.isMarked || end > text.length - TAIL_CHARS;
        if (matters || ANSWER_KEY.test(text.slice(index, end))) {
          if (++examined > MAX_WITH_ANSWER_KEYS) throw new Error(TOO_MANY);
          const found = { ...this.#objectAt(index, block), previousStart, gapStart };
          if (!isTaught(found.text)) yield found;
        }
        previousStart = index;
        tokens.lastIndex = gapStart = end;
      } else if (block && closesBlock(block.fence, fence, info)) {
        block = undefined;
      } else if (!block || (fence.startsWith(block.fence) && isMark(info))) {
        // The mark also ends a block that the work left open.
        block = { fence, start: match.index, isMarked: isMark(info), first: firstWordFrom(text, tokens.lastIndex) };
        this.#noteBlock(block, info.trim());
      }
    }
  }

  #noteBlock({ start, first, isMarked }: Block, info: string): void {
    this.#lastBlock = start;
    if (first === this.text.length && info !== '' && [MARK, 'json'].some((name) => name.startsWith(info))) {
      this.#flaw = 'The answer breaks off at the start of a fenced block.';
    } else if (isMarked && !OBJECT_AT_START.test(this.text.slice(first))) {
      this.#flaw = `The ${MARK} block must hold one JSON object, but it starts: ${JSON.stringify(this.text.slice(first, first + LEAD_IN_CHARS))}`;
    }
  }

  #objectAt(start: number, block: Block | undefined): Omit<Found, 'previousStart' | 'gapStart'> {
    const { text } = this;
    const { end, isClosed, isAbridged, members } = scanObject(text, start);
    const place = !block ? 'prose' : block.first !== start ? 'code' : block.isMarked ? 'marked' : 'block';
    let [outerStart, outerEnd] = [start, end];
    const ticks = place === 'prose' ? /`+(?:[\w-]+\s*)?$/.exec(text.slice(Math.max(0, start - 24), start)) : null;
    CLOSING_FENCE.lastIndex = end;
    if ((ticks || block?.first === start) && CLOSING_FENCE.test(text)) outerEnd = CLOSING_FENCE.lastIndex;
    if (block?.first === start) outerStart = block.start;
    else if (ticks && outerEnd > end) outerStart -= ticks[0].length;
    const isNested = place === 'code' && block !== undefined && block.fence.length > 3;
    return {
      start,
      end,
      isNested,
      isClosed,
      isAbridged,
      members,
      text: text.slice(start, end),
      place,
      outerStart,
      outerEnd,
    };
  }

  /** Throws if a block that was to hold JSON does not. Like `isBeforeBlock`, it needs `objects` to have run to its end. */
  checkBlocks(): void {
    if (this.#flaw) throw new Error(this.#flaw);
  }

  isBeforeBlock({ outerEnd }: Found): boolean {
    return this.#lastBlock >= outerEnd && this.#lastBlock < this.#lastWord;
  }

  before({ outerStart }: Found): string {
    return this.text.slice(0, outerStart);
  }

  after({ outerEnd }: Found): string {
    return this.text.slice(outerEnd);
  }

  around(found: Found): string {
    return (this.before(found) + this.after(found)).trim();
  }

  /** The last line of text before it, or the start of its own. */
  leadIn({ outerStart }: Found): string {
    const before = this.text.slice(Math.max(0, outerStart - LEAD_IN_CHARS), outerStart).trimEnd();
    return before.slice(before.lastIndexOf('\n') + 1);
  }

  startsLine({ outerStart }: Found): boolean {
    return /(?:^|[\r\n])[ \t>]*$/.test(this.text.slice(Math.max(0, outerStart - 40), outerStart));
  }

  isLast({ end }: Found): boolean {
    return end > this.#lastWord;
  }

  isUnderHeading({ start }: Found): boolean {
    return this.#firstHeading >= 0 && this.#firstHeading < start;
  }

  /** Whether it has a heading above it and more text below. */
  isInDocument(found: Found): boolean {
    return this.isUnderHeading(found) && !this.isLast(found);
  }
}

const OBJECT_AT_START = new RegExp(`^${OBJECT_OPENING.source}`);
