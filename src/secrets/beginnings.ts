/** Finds where a text ends with the beginning of a secret. */
import { normalized, originalSpans } from './encodings.js';

/**
 * Most text ends with the first letter or two of some encoding of some secret, and must not wait for more. So this many
 * characters of a secret can get out, and never over a quarter of it. The rest is masked when it comes.
 */
const HARMLESS_CHARS = 3;
const KEY_CHARS = 2;
/** An escape or a colour code that has yet to be completed. */
const OPEN_URL_ESCAPE = '(?:%[89a-f][0-9a-f]){0,3}(?:%[0-9a-f]?)?';
const OPEN_JSON_ESCAPE = String.raw`\\{1,8}u[0-9a-f]{0,3}`;
const OPEN_COLOUR = String.raw`\x1b(?:\[[\d;]{0,32})?`;
const OPEN_ESCAPE = new RegExp(`(?:${OPEN_URL_ESCAPE}|${OPEN_JSON_ESCAPE}|${OPEN_COLOUR})$`, 'i');
const OPEN_ESCAPE_CHARS = 40;

export class Beginnings {
  readonly longest: number = 0;
  readonly #byStart = new Map<string, string[]>();

  constructor(patterns: Iterable<string>) {
    for (const pattern of patterns) {
      const key = pattern.slice(0, KEY_CHARS);
      this.#byStart.set(key, [...(this.#byStart.get(key) ?? []), pattern]);
      this.longest = Math.max(this.longest, pattern.length);
    }
  }

  /** The length of the text, if it ends with none. */
  startIn(text: string): number {
    const open = OPEN_ESCAPE.exec(text.slice(-OPEN_ESCAPE_CHARS))?.[0].length ?? 0;
    const disguised = [...new Set([text, text.slice(0, text.length - open)])].flatMap((candidate) => {
      const at = this.#plainStartIn(normalized(candidate));
      return at === undefined ? [] : originalSpans(candidate, [[at, at + 1]]).map(([start]) => start);
    });
    return Math.min(this.#plainStartIn(text) ?? text.length, ...disguised);
  }

  #plainStartIn(text: string): number | undefined {
    for (let at = Math.max(0, text.length - this.longest); at <= text.length - KEY_CHARS; at++) {
      const chars = text.length - at;
      const begins = (pattern: string): boolean =>
        chars < pattern.length &&
        chars > Math.min(HARMLESS_CHARS, pattern.length / 4) &&
        pattern.startsWith(text.slice(at));
      if (this.#byStart.get(text.slice(at, at + KEY_CHARS))?.some(begins)) return at;
    }
    return undefined;
  }
}
