/** Masks known secret values in text that is about to be signed, logged or shown to a model. */

import { isAscii } from 'node:buffer';
import { setMaxListeners } from 'node:events';
import { isPlain } from '../values/data.js';
import { Beginnings } from './beginnings.js';
import { encodingsOf, normalized, originalSpans, type Span } from './encodings.js';

export const MASK = '[redacted]';

/** The search hashes this many characters at a time, so it finds nothing shorter. */
const WINDOW_CHARS = 6;
export const MIN_SECRET_CHARS = WINDOW_CHARS;
/** Longer than any secret, however it is encoded. */
export const MAX_ENCODED_SECRET_CHARS = 2 ** 15;
/** How many times as long escapes and wrapping are taken to make a secret, in text that comes in pieces. */
const DISGUISE_FACTOR = 8;
/** What people give a local server that wants some password or key, and what settings are set to. */
export const PLACEHOLDER =
  /^(password|secret|ollama|example|default|unused|enabled|postgres(ql)?|changeme|placeholder|required|optional|disabled|undefined|anything|localhost|development|production|not.?(needed|required|set|used)|lm.?studio|api.?key|redacted)$/i;
/** Only the middle of an invite is its room's secret, and what is left around that is of no use to anyone. */
const REST_OF_INVITE = /society:[a-z2-7]*\[redacted\][a-z0-9]*/g;

/** Masking a short or common value, such as "ollama" given as a key, would spoil honest text and protect nothing. */
export const isMaskable = (value: string): boolean => value.length >= MIN_SECRET_CHARS && !PLACEHOLDER.test(value);

/** A rolling hash: each character has been shifted out of it `WINDOW_CHARS` characters later. */
const roll = (hash: number, code: number): number => ((hash << 5) ^ code) & 0x3fff_ffff;
const bucketOf = (hash: number): number => Math.imul(hash, 0x9e37_79b1) >>> 16;

/** Patterns by the hash of their first characters, so that one pass over a text looks for all of them (Rabin-Karp). */
type Buckets = (string[] | undefined)[];

function bucketsOf(patterns: Iterable<string>): Buckets {
  const buckets: Buckets = new Array(2 ** 16);
  for (const pattern of patterns) {
    let hash = 0;
    for (let at = 0; at < WINDOW_CHARS; at++) hash = roll(hash, pattern.charCodeAt(at));
    buckets[bucketOf(hash)] = [...(buckets[bucketOf(hash)] ?? []), pattern];
  }
  return buckets;
}

function merged(spans: Span[]): Span[] {
  const apart: Span[] = [];
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    const last = apart.at(-1);
    if (last && start < last[1]) last[1] = Math.max(last[1], end);
    else apart.push([start, end]);
  }
  return apart;
}

function matchesIn(text: string, buckets: Buckets): Span[] {
  const spans: Span[] = [];
  for (let at = 0, hash = 0; at < text.length; at++) {
    hash = roll(hash, text.charCodeAt(at));
    const patterns = buckets[bucketOf(hash)];
    const start = at + 1 - WINDOW_CHARS;
    if (patterns === undefined || start < 0) continue;
    for (const pattern of patterns) if (text.startsWith(pattern, start)) spans.push([start, start + pattern.length]);
  }
  return merged(spans);
}

/** Line by line, and keeping each line's sign, so that a diff stays well-formed. */
function maskOf(secret: string): string {
  return secret.replace(/[^\r\n]+/g, (line, at: number) => (at > 0 && /^[ +-]/.test(line) ? line[0] : '') + MASK);
}

function masked(text: string, spans: readonly Span[]): string {
  if (spans.length === 0) return text;
  const pieces = spans.map(
    ([start, end], at) => text.slice(spans[at - 1]?.[1] ?? 0, start) + maskOf(text.slice(start, end)),
  );
  return (pieces.join('') + text.slice(spans.at(-1)?.[1])).replace(REST_OF_INVITE, MASK);
}

/** The runs of ASCII that have at least `length` bytes. Compressed data has few, and most of it is never looked at. */
function asciiRunsIn(bytes: Buffer, length: number): string[] {
  if (isAscii(bytes)) return [bytes.toString('latin1')];
  const runs: string[] = [];
  for (let start = 0; start + length <= bytes.length; ) {
    let end = start + length - 1;
    while (end >= start && (bytes[end] as number) < 0x80) end--;
    if (end < start) {
      for (end = start + length; end < bytes.length && (bytes[end] as number) < 0x80; ) end++;
      runs.push(bytes.toString('latin1', start, end));
    }
    start = end + 1;
  }
  return runs;
}

export class Secrets {
  /** For each value, how many holders have added it. */
  readonly #values = new Map<string | Uint8Array, number>();
  #buckets: Buckets | undefined;
  #beginnings: Beginnings | undefined;
  /** The length of the shortest pattern, or 0 if any is not ASCII. */
  #shortestAscii: number | undefined;

  /** It is masked from now on, or until `until` aborts. A value too short or too common to be a secret is ignored. */
  add(given: string | Uint8Array, until?: AbortSignal): void {
    const value = typeof given === 'string' ? given.trim() : given;
    if (until?.aborted || (typeof value === 'string' && !isMaskable(value))) return;
    this.#count(value, 1);
    if (!until) return;
    // A node adds a secret for each of its rooms, and Node warns of more than ten listeners.
    setMaxListeners(0, until);
    until.addEventListener('abort', () => this.#count(value, -1));
  }

  /** Mask before cutting a text short: a part of a secret is not recognised. */
  mask(text: string): string {
    return masked(text, this.#spansIn(text));
  }

  /** A part of the text, in which even a secret that begins or ends outside it is masked. `unsearched` is passed over. */
  maskPart(text: string, [from, to]: Span, [skipFrom, skipTo]: Span = [0, 0]): string {
    const within = (start: number, end?: number): Span[] =>
      this.#spansIn(text.slice(start, end)).map(([first, last]) => [start + first, start + last]);
    const spans = (skipFrom < skipTo ? [...within(0, skipFrom), ...within(skipTo)] : within(0))
      .map(([start, end]): Span => [Math.max(start, from) - from, Math.min(end, to) - from])
      .filter(([start, end]) => start < end);
    return masked(text.slice(from, to), spans);
  }

  /** How far apart the two ends of a secret can be. */
  get reachChars(): number {
    this.#beginnings ??= new Beginnings(this.#patterns());
    return Math.min(MAX_ENCODED_SECRET_CHARS, DISGUISE_FACTOR * this.#beginnings.longest);
  }

  /** Where the text ends with what more text could make a secret. Its length, if it does not. */
  startOfUnfinished(text: string): number {
    const from = Math.max(0, text.length - this.reachChars);
    return from + (this.#beginnings as Beginnings).startIn(text.slice(from));
  }

  /** Masks every string in plain data. Anything else in it, such as a date, is left as it is. */
  maskAll<Data>(data: Data): Data {
    if (typeof data === 'string') return this.mask(data) as Data;
    if (Array.isArray(data)) return data.map((item) => this.maskAll(item)) as Data;
    if (typeof data !== 'object' || data === null || !isPlain(data)) return data;
    return Object.fromEntries(Object.entries(data).map((entry) => this.maskAll(entry))) as Data;
  }

  occurIn(text: string): boolean {
    return this.#spansIn(text).length > 0;
  }

  /** Also finds a key's raw bytes. */
  occurInBytes(bytes: Buffer): boolean {
    for (const value of this.#values.keys())
      if (typeof value !== 'string' && bytes.includes(value as Buffer)) return true;
    this.#shortestAscii ??= Math.min(
      ...[...this.#patterns()].map((pattern) => (isAscii(Buffer.from(pattern)) ? pattern.length : 0)),
    );
    if (this.#shortestAscii === 0) return this.occurIn(bytes.toString());
    return this.occurIn(asciiRunsIn(bytes, this.#shortestAscii).join('\x80'));
  }

  #count(value: string | Uint8Array, change: number): void {
    const holders = (this.#values.get(value) ?? 0) + change;
    if (holders === 0 || !this.#values.has(value)) this.#buckets = this.#beginnings = this.#shortestAscii = undefined;
    if (holders === 0) this.#values.delete(value);
    else this.#values.set(value, holders);
  }

  #patterns(): Set<string> {
    const encodings = [...this.#values.keys()].flatMap(encodingsOf);
    return new Set([...encodings, ...encodings.map(normalized)].filter(isMaskable));
  }

  #spansIn(text: string): Span[] {
    if (text.length < WINDOW_CHARS || this.#values.size === 0) return [];
    this.#buckets ??= bucketsOf(this.#patterns());
    const plain = normalized(text);
    const disguised = plain === text ? [] : originalSpans(text, matchesIn(plain, this.#buckets));
    return merged([...matchesIn(text, this.#buckets), ...disguised]);
  }
}
