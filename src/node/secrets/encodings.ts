/** The ways in which programs commonly write a value, so that a secret is recognised in each of them. */
import { base32 } from 'multiformats/bases/base32';

/**
 * What `bytes` come to inside a longer encoded text, for each offset at which they can start in a group. The characters
 * at either end also depend on the neighbouring bytes, so they are left out.
 */
function atEachOffset(bytes: Uint8Array, bitsPerChar: 5 | 6, encode: (bytes: Buffer) => string): string[] {
  const bytesPerGroup = bitsPerChar === 6 ? 3 : 5;
  return Array.from({ length: bytesPerGroup }, (_, offset) =>
    encode(Buffer.concat([Buffer.alloc(offset), bytes])).slice(
      Math.ceil((8 * offset) / bitsPerChar),
      Math.floor((8 * (offset + bytes.length)) / bitsPerChar),
    ),
  );
}

function hexAndBase64(bytes: Uint8Array): string[] {
  return [
    Buffer.from(bytes).toString('hex'),
    ...atEachOffset(bytes, 6, (padded) => padded.toString('base64')),
    ...atEachOffset(bytes, 6, (padded) => padded.toString('base64url')),
  ];
}

/** A key file holds bytes in hex and an invite holds them in base32, and either text may be encoded again. */
export function encodingsOf(secret: string | Uint8Array): string[] {
  if (typeof secret !== 'string') {
    const texts = [Buffer.from(secret).toString('hex'), ...atEachOffset(secret, 5, (all) => base32.baseEncode(all))];
    return [...hexAndBase64(secret), ...texts.flatMap(encodingsOf)];
  }
  return [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(secret.toWellFormed()),
    new URLSearchParams({ '': secret }).toString().slice(1),
    ...hexAndBase64(Buffer.from(secret)),
  ];
}

const URL_ESCAPE = '%[0-7][0-9a-fA-F]|%[c-fC-F][0-9a-fA-F](?:%[89abAB][0-9a-fA-F]){1,3}';
const JSON_ESCAPE = String.raw`\\{1,8}u[0-9a-fA-F]{4}`;
/** Line breaks with the indentation or quote marks after them, a diff's signs, colour codes, and the zeros of UTF-16. */
const FILLER = String.raw`[\r\n][\s>]*|\\{1,8}[rn] *|\\{1,8}t?|[\t\0+-]+|\x1b\[[\d;]*[mK]`;
const DISGUISE = new RegExp(`${URL_ESCAPE}|${JSON_ESCAPE}|${FILLER}`, 'g');

function meaningOf(disguise: string): string {
  if (disguise.startsWith('%')) return normalized(Buffer.from(disguise.replaceAll('%', ''), 'hex').toString());
  return /^\\+u/.test(disguise) ? normalized(String.fromCharCode(Number.parseInt(disguise.slice(-4), 16))) : '';
}

/** The text with its URL and JSON escapes decoded, and without what wrapping or quoting may have put between letters. */
export function normalized(text: string): string {
  const pieces: string[] = [];
  let from = 0;
  for (const { 0: disguise, index } of text.matchAll(DISGUISE)) {
    pieces.push(text.slice(from, index), meaningOf(disguise));
    from = index + disguise.length;
  }
  return from === 0 ? text : pieces.join('') + text.slice(from);
}

export type Span = [start: number, end: number];

/** Where in `text` each span of `normalized(text)` came from. The spans must be in order, and must not overlap. */
export function originalSpans(text: string, spans: readonly Span[]): Span[] {
  const disguises = text.matchAll(DISGUISE);
  let next = disguises.next().value;
  let shift = 0;
  function sourceOf(at: number): Span {
    for (; next && next.index <= at + shift; next = disguises.next().value) {
      const { length } = meaningOf(next[0]);
      if (at + shift < next.index + length) return [next.index, next.index + next[0].length];
      shift += next[0].length - length;
    }
    return [at + shift, at + shift + 1];
  }
  return spans.map(([start, end]) => [sourceOf(start)[0], sourceOf(end - 1)[1]]);
}
