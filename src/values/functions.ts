/** The operators and functions of expressions: the kinds of value that each takes and gives, and what it costs. */
import { VALUE_LIMITS } from '../protocol/limits.js';
import { areEqual, type Json, type JsonObject, type Kind, keysOf, kindOf, lengthOf } from './data.js';
import type { Meter } from './meter.js';
import { patternOf } from './pattern.js';
import { anyKindOf, KIND_NAMES, show } from './words.js';

/**
 * An error as a value, as CEL has it: `false && error` is false. It is returned because a loop may meet one for each
 * item, and throwing is slow.
 */
export class Failure {
  readonly reason: () => string;
  /** The source of the part that failed. */
  where: string | undefined;

  constructor(reason: () => string) {
    this.reason = reason;
  }
}

export type Outcome = Json | Failure;

interface Types {
  any: Json;
  null: null;
  boolean: boolean;
  number: number;
  string: string;
  array: Json[];
  object: JsonObject;
}

export interface Overload {
  /** A method's receiver is its first argument. */
  readonly takes: readonly (Kind | 'any')[];
  readonly gives: Kind;
  run(meter: Meter, a: Json, b: Json, c: Json): Outcome;
}

function overload<const Takes extends readonly (keyof Types)[], Gives extends Kind>(
  takes: Takes,
  gives: Gives,
  run: (meter: Meter, ...args: { [At in keyof Takes]: Types[Takes[At]] }) => Types[Gives] | Failure,
): Overload {
  return { takes, gives, run: run as unknown as Overload['run'] };
}

const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const MOST_NUMBER_CHARS = 100;
const NOT_ASCII = /[\u0080-\uffff]/;
/** For a call that makes a string or a list, however short. */
const COST_OF_MAKING = 4;

const TOO_LARGE = () => 'the number is too large to be exact';

export function longKey(key: string, meter: Meter): Failure | undefined {
  meter.spendOnText(24 + key.length);
  if (key.length <= VALUE_LIMITS.keyChars) return undefined;
  return new Failure(() => `a key may have at most ${VALUE_LIMITS.keyChars} characters`);
}

function arithmetic(apply: (a: number, b: number) => number, divides = false): Overload {
  return overload(['number', 'number'], 'number', (meter, a, b) => {
    if (divides && b === 0) return new Failure(() => 'division by zero');
    // The remainder of two doubles far apart in size takes a step for each bit between them.
    if (divides && Math.abs(a / b) > 2 ** 32) meter.spend(200);
    const result = apply(a, b);
    const isRounded = Math.abs(result) > Number.MAX_SAFE_INTEGER && Number.isSafeInteger(a) && Number.isSafeInteger(b);
    return isRounded || !Number.isFinite(result) ? new Failure(TOO_LARGE) : result + 0;
  });
}

function ordering(holds: <T extends number | string>(a: T, b: T) => boolean): Overload[] {
  return [
    overload(['number', 'number'], 'boolean', (_, a, b) => holds(a, b)),
    overload(['string', 'string'], 'boolean', (meter, a, b) => {
      meter.spendOnText(Math.min(a.length, b.length));
      return holds(a, b);
    }),
  ];
}

/** The engine's search can compare much of a long needle at each position. */
function spendOnSearch(meter: Meter, text: string, needle: string): void {
  meter.spendOnText(8 + text.length * (1 + (needle.length >> 4)));
}

function split(meter: Meter, text: string, separator: string): string[] {
  spendOnSearch(meter, text, separator);
  if (separator === '') {
    meter.spend(COST_OF_MAKING + 2 * text.length);
    return [...text];
  }
  const parts: string[] = [];
  for (let from = 0; ; ) {
    meter.spend(COST_OF_MAKING);
    const at = text.indexOf(separator, from);
    parts.push(text.slice(from, at < 0 ? undefined : at));
    if (at < 0) return parts;
    from = at + separator.length;
  }
}

function join(meter: Meter, parts: Json[], separator = ''): string | Failure {
  meter.spend(COST_OF_MAKING + 2 * parts.length);
  let chars = 0;
  for (const part of parts) {
    if (typeof part !== 'string') return new Failure(() => `join takes a list of strings, and this has ${show(part)}`);
    chars += part.length + separator.length;
  }
  meter.spendOnText(chars);
  return parts.join(separator);
}

function badRange(from: number, to: number): Failure | undefined {
  if (Number.isInteger(from) && Number.isInteger(to) && from >= 0 && to >= from) return undefined;
  return new Failure(() => `${from} to ${to} is not a range of positions`);
}

function substring(meter: Meter, text: string, from: number, to = Math.max(from, text.length)): string | Failure {
  meter.spend(COST_OF_MAKING);
  if (lengthOf(text, meter) === text.length) return badRange(from, to) ?? text.slice(from, to);
  return badRange(from, to) ?? join(meter, split(meter, text, '').slice(from, to));
}

function recase(letters: RegExp, change: (text: string) => string): Overload {
  return overload(['string'], 'string', (meter, text) => {
    meter.spendOnText(8 * COST_OF_MAKING + text.length);
    if (!NOT_ASCII.test(text)) return change(text);
    meter.spend(COST_OF_MAKING + 3 * text.length);
    return text.replace(letters, change);
  });
}

function numberFrom(meter: Meter, text: string): number | Failure {
  const value = text.length <= MOST_NUMBER_CHARS && DECIMAL.test(text) ? Number(text) : Number.NaN;
  meter.spend(2 * COST_OF_MAKING + Math.min(text.length, MOST_NUMBER_CHARS));
  return Number.isFinite(value) ? value + 0 : new Failure(() => `${show(text)} is not a number`);
}

function wholeOf(value: number | Failure): number | Failure {
  if (value instanceof Failure) return value;
  return Math.abs(value) > Number.MAX_SAFE_INTEGER ? new Failure(TOO_LARGE) : Math.trunc(value) + 0;
}

function affix(holds: (text: string, part: string) => boolean): Overload {
  return overload(['string', 'string'], 'boolean', (meter, text, part) => {
    meter.spendOnText(8 + 2 * part.length);
    return holds(text, part);
  });
}

export const OPERATORS = {
  '!': [overload(['boolean'], 'boolean', (_, a) => !a)],
  '==': [overload(['any', 'any'], 'boolean', (meter, a, b) => areEqual(a, b, meter))],
  '!=': [overload(['any', 'any'], 'boolean', (meter, a, b) => !areEqual(a, b, meter))],
  '<': ordering((a, b) => a < b),
  '<=': ordering((a, b) => a <= b),
  '>': ordering((a, b) => a > b),
  '>=': ordering((a, b) => a >= b),
  in: [
    overload(['any', 'array'], 'boolean', (meter, a, list) => list.some((item) => areEqual(a, item, meter))),
    overload(['string', 'object'], 'boolean', (meter, key, map) => longKey(key, meter) ?? Object.hasOwn(map, key)),
  ],
  '+': [
    arithmetic((a, b) => a + b),
    overload(['string', 'string'], 'string', (meter, a, b) => {
      meter.spendOnText(8 + a.length + b.length);
      return a + b;
    }),
    overload(['array', 'array'], 'array', (meter, a, b) => {
      meter.spend(COST_OF_MAKING + a.length + b.length);
      return a.concat(b);
    }),
  ],
  '-': [arithmetic((a, b) => a - b), overload(['number'], 'number', (_, a) => 0 - a)],
  '*': [arithmetic((a, b) => a * b)],
  '/': [arithmetic((a, b) => a / b, true)],
  '%': [arithmetic((a, b) => a % b, true)],
} satisfies Record<string, Overload[]>;

const size = [
  overload(['array'], 'number', (_, list) => list.length),
  overload(['string'], 'number', (meter, text) => lengthOf(text, meter)),
  overload(['object'], 'number', (meter, map) => keysOf(map, meter).length),
];

const matches = [
  overload(['string', 'string'], 'boolean', (meter, text, source) => {
    const pattern = patternOf(source, meter);
    if (typeof pattern !== 'string') return pattern.test(text, meter);
    return new Failure(() => `the pattern is refused: ${pattern}`);
  }),
];

export const FUNCTIONS: ReadonlyMap<string, readonly Overload[]> = new Map(
  Object.entries({
    size,
    matches,
    int: [
      overload(['number'], 'number', (_, value) => wholeOf(value)),
      overload(['string'], 'number', (meter, text) => wholeOf(numberFrom(meter, text))),
    ],
    double: [overload(['number'], 'number', (_, value) => value), overload(['string'], 'number', numberFrom)],
    string: [
      overload(['string'], 'string', (_, text) => text),
      overload(['boolean'], 'string', (_, value) => String(value)),
      overload(['number'], 'string', (meter, value) => {
        meter.spend(Number.isSafeInteger(value) ? COST_OF_MAKING : 10 * COST_OF_MAKING);
        return String(value);
      }),
    ],
  }),
);

export const METHODS: ReadonlyMap<string, readonly Overload[]> = new Map(
  Object.entries({
    size,
    matches,
    contains: [
      overload(['string', 'string'], 'boolean', (meter, text, part) => {
        spendOnSearch(meter, text, part);
        return text.includes(part);
      }),
    ],
    startsWith: [affix((text, part) => text.startsWith(part))],
    endsWith: [affix((text, part) => text.endsWith(part))],
    indexOf: [
      overload(['string', 'string'], 'number', (meter, text, part) => {
        spendOnSearch(meter, text, part);
        const at = text.indexOf(part);
        return at < 0 ? at : lengthOf(text.slice(0, at), meter);
      }),
    ],
    substring: [
      overload(['string', 'number'], 'string', (meter, text, from) => substring(meter, text, from)),
      overload(['string', 'number', 'number'], 'string', substring),
    ],
    lowerAscii: [recase(/[A-Z]+/g, (text) => text.toLowerCase())],
    upperAscii: [recase(/[a-z]+/g, (text) => text.toUpperCase())],
    trim: [
      overload(['string'], 'string', (meter, text) => {
        meter.spendOnText(8 + text.length);
        return text.trim();
      }),
    ],
    split: [overload(['string', 'string'], 'array', split)],
    replace: [
      overload(['string', 'string', 'string'], 'string', (meter, text, old, fresh) =>
        join(meter, old === '' ? ['', ...split(meter, text, old), ''] : split(meter, text, old), fresh),
      ),
    ],
    join: [
      overload(['array'], 'string', (meter, list) => join(meter, list)),
      overload(['array', 'string'], 'string', join),
    ],
    slice: [
      overload(['array', 'number', 'number'], 'array', (meter, list, from, to) => {
        const bad = badRange(from, to);
        if (bad) return bad;
        meter.spend(COST_OF_MAKING + Math.max(0, Math.min(to, list.length) - from));
        return list.slice(from, to);
      }),
    ],
    flatten: [
      overload(['array'], 'array', (meter, list) => {
        const flat: Json[] = [];
        for (const item of list) {
          const inner = Array.isArray(item) ? item : [item];
          meter.spend(1 + inner.length);
          for (const one of inner) flat.push(one);
        }
        return flat;
      }),
    ],
  }),
);

export const accepts = (taken: Kind | 'any' | undefined, value: Json): boolean =>
  taken === undefined || taken === 'any' || taken === kindOf(value);

/** `given` has the kinds that each argument may be of, or undefined where any. */
export function mismatch(
  name: string,
  overloads: readonly Overload[],
  given: readonly (Iterable<Kind> | undefined)[],
): string {
  const forms = overloads.map(({ takes }) =>
    takes.map((kind) => (kind === 'any' ? 'a value' : KIND_NAMES[kind])).join(' and '),
  );
  const actual = given.map((kinds) => (kinds ? anyKindOf(kinds) : 'a value')).join(' and ');
  return `"${name}" takes ${forms.join(', or ')}, but was given ${actual || 'nothing'}`;
}
