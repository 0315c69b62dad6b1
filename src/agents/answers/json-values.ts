/** Finds the JSON values that have lines to themselves in a text, as a program prints them among its logs. */
import { type Json, parseValue } from '../../values/json.js';
import { closesBlock, FENCE_LINE } from '../fences.js';
import { isMark, isTaught } from './forms.js';

export interface Printed {
  /** Undefined if the text only looks like JSON: it is malformed, or breaks off. */
  readonly value: Json | undefined;
  readonly text: string;
  /** These take in the fences of a block that holds nothing else. */
  readonly start: number;
  readonly end: number;
  readonly isMarked: boolean;
}

const OPENING = /\{\s{0,200}(?:["'}]|$)|\[\s{0,200}(?:["'[\]{\d-]|true|false|null|$)/y;
const SCALAR = /^(?:["\d-]|true$|false$|null$)/;
/** What JSON has between its strings. A first line with anything else, such as `[2 of 3 files`, is a log line. */
const BETWEEN_STRINGS = /[\s\d,:.+\-Eaeflnrstu]/;
const REST_OF_LINE = /[ \t\r]*(?:\n|$)/y;
const CLOSING_FENCE = /\s*(?:```+|~~~+)[ \t\r]*(?=\n|$)/y;

function endOfMatch(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

function endOfLine(text: string, at: number): number {
  const end = text.indexOf('\n', at);
  return end < 0 ? text.length : end;
}

/** Where the bracket closes, or else where its block or the text ends. Undefined if it opens a log line. */
function endOfBrackets(text: string, start: number): number | undefined {
  let [depth, isInString, isFirstLine, isJson] = [0, false, true, true];
  for (let at = start; at < text.length; at++) {
    const char = text[at] as string;
    if (char === '\n') {
      if (isFirstLine && !isJson) return undefined;
      [isFirstLine, isInString] = [false, false];
    } else if (isInString) {
      if (char === '\\') at++;
      else isInString = char !== '"';
    } else if (char === '"') isInString = true;
    else if (char === '{' || char === '[') depth++;
    else if (char === '}' || char === ']') {
      if (--depth === 0) return at + 1;
    } else if (!isFirstLine && char === '`') return text.lastIndexOf('\n', at);
    else if (isFirstLine) isJson &&= BETWEEN_STRINGS.test(char);
  }
  return isFirstLine && !isJson ? undefined : text.length;
}

/** Outermost values only, so that a part of one that breaks off never passes for the whole. */
function* spansIn(text: string): Generator<Omit<Printed, 'value'>> {
  let block: { fence: string; start: number; isMarked: boolean; isEmpty: boolean } | undefined;
  for (let at = 0; at < text.length; at++) {
    const [lineStart, lineEnd] = [at, endOfLine(text, at)];
    const whole = text.slice(lineStart, lineEnd);
    const line = whole.trim();
    at = lineEnd;
    if (line === '') continue;
    const { fence, info = '' } = FENCE_LINE.exec(line)?.groups ?? {};
    if (fence !== undefined) {
      if (block && closesBlock(block.fence, fence, info)) block = undefined;
      else if (!block || isMark(info)) block = { fence, start: lineStart, isMarked: isMark(info), isEmpty: true };
      continue;
    }
    const opened = block?.isEmpty ? block : undefined;
    if (block) block.isEmpty = false;
    const start = lineEnd - whole.trimStart().length;
    const isContainer = endOfMatch(OPENING, text, start) !== undefined;
    const end = isContainer ? endOfBrackets(text, start) : SCALAR.test(line) ? start + line.length : undefined;
    if (end === undefined) continue;
    at = endOfLine(text, end);
    const json = text.slice(start, end);
    if (end <= lineEnd && endOfMatch(REST_OF_LINE, text, end) === undefined) continue;
    const fencesEnd = opened && endOfMatch(CLOSING_FENCE, text, end);
    // A number or a quotation is common in prose and logs, so it counts only as the last word, or in a block of its own.
    if (!isContainer && (!(fencesEnd || end === text.length) || parseValue(json) === undefined)) continue;
    const place = opened && fencesEnd ? { start: opened.start, end: fencesEnd } : { start, end };
    yield { text: json, ...place, isMarked: opened?.isMarked ?? false };
  }
}

/** The last value, and then the one before it. `text` has no trailing space. */
export function lastValuesIn(text: string): Printed[] {
  let spans: Omit<Printed, 'value'>[] = [];
  // What comes before a form that the prompt teaches is an echo of that prompt, with the values that it showed.
  for (const span of spansIn(text)) spans = isTaught(span.text) ? [] : [span, ...spans.slice(0, 1)];
  return spans.map((span) => ({ ...span, value: parseValue(span.text) }));
}

export const textAround = (text: string, ...values: Printed[]): string =>
  values.reduce((rest, { start, end }) => rest.slice(0, start) + rest.slice(end), text).trim();
