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
  const hex = Buffer.from(bytes).toString('hex');
  return [
    hex,
    hex.toUpperCase(),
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
const DISGUISE = new RegExp(`${URL_ESCAPE}|${JSON_ESCAPE}|${FILLER}`, 'y');
/** By character code. Trying the pattern only at these is what makes a large memo affordable. */
const STARTS_DISGUISE = Array.from({ length: 128 }, (_, code) =>
  '%\\\r\n\t\0+-\x1b'.includes(String.fromCharCode(code)),
);

function decoded(sequence: string): string {
  if (sequence.length === 3) return String.fromCharCode(Number.parseInt(sequence.slice(1), 16));
  if (sequence.startsWith('%')) return Buffer.from(sequence.replaceAll('%', ''), 'hex').toString();
  return String.fromCharCode(Number.parseInt(sequence.slice(-4), 16));
}

/** Calls `visit` with each character of the normalized text, and the part of `text` that it comes from. */
function normalize(text: string, visit: (code: number, start: number, end: number) => void): void {
  for (let at = 0; at < text.length; ) {
    const start = at++;
    const code = text.charCodeAt(start);
    const mayBeDisguise = code < 128 && STARTS_DISGUISE[code];
    if (mayBeDisguise) DISGUISE.lastIndex = start;
    if (!mayBeDisguise || !DISGUISE.test(text)) {
      visit(code, start, at);
      continue;
    }
    at = DISGUISE.lastIndex;
    const isEscape = text[start] === '%' || (at - start >= 6 && text[at - 5] === 'u');
    // An escape may stand for filler.
    if (isEscape) normalize(decoded(text.slice(start, at)), (inner) => visit(inner, start, at));
  }
}

/** The text with its URL and JSON escapes decoded, and without what wrapping or quoting may have put between letters. */
export function normalized(text: string): string {
  const codes = new Uint16Array(text.length);
  let length = 0;
  normalize(text, (code) => {
    codes[length++] = code;
  });
  return length === text.length ? text : Buffer.from(codes.buffer, 0, 2 * length).toString('utf16le');
}

export type Span = [start: number, end: number];

/** Where in `text` each span of `normalized(text)` came from. The spans must be in order, and must not overlap. */
export function originalSpans(text: string, spans: readonly Span[]): Span[] {
  const originals: Span[] = [];
  let [position, from] = [0, 0];
  if (spans.length === 0) return originals;
  normalize(text, (_code, start, end) => {
    const span = spans[originals.length];
    if (position === span?.[0]) from = start;
    if (++position === span?.[1]) originals.push([from, end]);
  });
  return originals;
}
