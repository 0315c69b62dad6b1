/**
 * Regular expressions from peers. re2js compiles them, and its program is run here: its own matchers cannot say how much
 * work they did, and charging their worst case would refuse a list of a few thousand UUIDs.
 */
import QuickLRU from 'quick-lru';
import { RE2JS, RE2JSException } from 're2js';
import { VALUE_LIMITS } from '../protocol/limits.js';
import type { Meter } from './meter.js';
import { clip } from './words.js';

interface Instruction {
  readonly op: number;
  readonly out: number;
  readonly arg: number;
  matchRune(codePoint: number): boolean;
}

interface Program {
  readonly inst: readonly Instruction[];
  readonly start: number;
}

/** re2js's numbers for its instructions and for the positions that they test, which it does not export. */
const OP = { alt: 1, altMatch: 2, capture: 3, position: 4, fail: 5, match: 6, nop: 7 } as const;
const AT = { lineStart: 1, lineEnd: 2, start: 4, end: 8, wordEdge: 16, noWordEdge: 32 } as const;

const NONE = -1;
const NEWLINE = 10;
const COMPILING_COST = { each: 6_000, perChar: 60, perAtom: 60 } as const;
const TOKEN = /\\x\{\w*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?[a-zU-]*\)|\{(\d+)(?:,(\d*))?\}|./gs;

const isWord = (code: number): boolean =>
  (code >= 97 && code <= 122) || (code >= 65 && code <= 90) || (code >= 48 && code <= 57) || code === 95;

function positionBetween(before: number, after: number): number {
  let position: number = isWord(before) === isWord(after) ? AT.noWordEdge : AT.wordEdge;
  if (before === NONE) position |= AT.start | AT.lineStart;
  if (before === NEWLINE) position |= AT.lineStart;
  if (after === NONE) position |= AT.end | AT.lineEnd;
  if (after === NEWLINE) position |= AT.lineEnd;
  return position;
}

export class Pattern {
  readonly #program: Program;
  readonly #isAnchored: boolean;
  /** For each instruction, the last round that reached it. Rounds are numbered across calls, so nothing is cleared. */
  readonly #reachedIn: Float64Array;
  readonly #pending: Int32Array;
  readonly #next: Int32Array;
  #round = 0;

  constructor(program: Program) {
    this.#program = program;
    const first = program.inst[program.start];
    this.#isAnchored = first?.op === OP.position && (first.arg & AT.start) !== 0;
    this.#reachedIn = new Float64Array(program.inst.length);
    this.#pending = new Int32Array(2 * program.inst.length + 1);
    this.#next = new Int32Array(program.inst.length);
  }

  /** Whether it matches anywhere in the text. All alternatives advance together, a character in each round. */
  test(text: string, meter: Meter): boolean {
    const { inst, start } = this.#program;
    const [pending, next, reachedIn] = [this.#pending, this.#next, this.#reachedIn];
    let waiting = 0;
    for (let at = 0, before = NONE; ; ) {
      const code = text.codePointAt(at) ?? NONE;
      const round = ++this.#round;
      let advanced = 0;
      let steps = 0;
      if (at === 0 || !this.#isAnchored) pending[waiting++] = start;
      while (waiting > 0) {
        const index = pending[--waiting] as number;
        if (reachedIn[index] === round) continue;
        reachedIn[index] = round;
        steps++;
        const instruction = inst[index] as Instruction;
        const { op, out, arg } = instruction;
        if (op > OP.nop) {
          if (code !== NONE && instruction.matchRune(code)) next[advanced++] = out;
        } else if (op === OP.match) {
          meter.spend(steps);
          return true;
        } else if (op === OP.position) {
          if ((arg & ~positionBetween(before, code)) === 0) pending[waiting++] = out;
        } else if (op !== OP.fail) {
          pending[waiting++] = out;
          if (op === OP.alt || op === OP.altMatch) pending[waiting++] = arg;
        }
      }
      meter.spend(steps);
      if (code === NONE || (advanced === 0 && this.#isAnchored)) return false;
      for (; waiting < advanced; waiting++) pending[waiting] = next[waiting] as number;
      before = code;
      at += code > 0xffff ? 2 : 1;
    }
  }
}

/** An upper bound, known before compiling, on the pattern's length with its counted repeats written out. */
function atomsOf(source: string): number {
  const outer: number[] = [];
  let atoms = 0;
  let last = 0;
  for (const [token, least, most] of source.matchAll(TOKEN)) {
    if (token === '(') {
      outer.push(atoms);
      atoms = 0;
      continue;
    }
    if (least !== undefined) {
      const added = last * Math.max(0, Number(most || least) - 1);
      atoms += added;
      last += added;
    } else if (token === ')') {
      last = atoms + 1;
      atoms = last + (outer.pop() ?? 0);
    } else {
      // After an operator or a flag such as (?i), a repeat also covers what came before that.
      last = '*+?'.includes(token) || token.startsWith('(?') ? last + 1 : 1;
      atoms++;
    }
  }
  return outer.reduce((sum, more) => sum + more, atoms);
}

/** Unicode's classes and cases are slow to compile and change with its versions. The rest would mislead `atomsOf`. */
function unsupportedIn(source: string): string | undefined {
  const bare = source.replaceAll('\\\\', '');
  if (/\\p/i.test(bare)) return 'Unicode classes such as \\p{L} are not supported';
  if (/\\Q|\[:\^?\w+:\]/.test(bare)) return '\\Q and classes such as [:alpha:] are not supported';
  if (/\(\?[a-zU]*i/.test(bare) && /[^ -~]|\\x|\\[0-7]/.test(bare)) return '(?i) needs a pattern of plain ASCII';
  return undefined;
}

function compile(source: string): Pattern | string {
  try {
    return new Pattern(RE2JS.compile(source).re2().prog as Program);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
    if (/\(\?<?[=!]|\\[1-9]/.test(source)) return 'lookarounds and backreferences are not supported';
    return clip(error.message.replace('error parsing regexp: ', ''), 100);
  }
}

interface Prepared {
  readonly source: string;
  readonly cost: number;
  result: Pattern | string | undefined;
}

function prepare(written: string): Prepared {
  const source = RE2JS.translateRegExp(written);
  const atoms = atomsOf(source);
  const refusal = atoms <= VALUE_LIMITS.patternAtoms ? unsupportedIn(source) : 'it repeats too much';
  const { each, perChar, perAtom } = COMPILING_COST;
  return { source, cost: each + perChar * source.length + (refusal ? 0 : perAtom * atoms), result: refusal };
}

const prepared = new QuickLRU<string, Prepared>({ maxSize: 100 });

/** The compiled pattern, or why it is refused. */
export function patternOf(written: string, meter: Meter): Pattern | string {
  if (written.length > VALUE_LIMITS.patternChars) return `it is longer than ${VALUE_LIMITS.patternChars} characters`;
  meter.spendOnText(32 + written.length);
  let entry = prepared.get(written);
  if (!entry) {
    entry = prepare(written);
    prepared.set(written, entry);
  }
  meter.spendOnce(written, entry.cost);
  entry.result ??= compile(entry.source);
  return entry.result;
}
