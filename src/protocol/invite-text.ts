/** Finds invites in text: pasted through chat, damaged, or quoted in a message from which they must be removed. */
import { withoutTickets } from './ticket.js';

/** How every payload starts, which is base32 of a CBOR map whose first key is "name". */
const OPENING = ['u', '[a-z2-7]', ...'sg4ylnmv'];
/** What may separate two characters of an invite: punctuation, white space or a JSON-escaped line break. */
const GAP = String.raw`(?:\\[nrt]|[^a-z0-9]){0,8}`;

/** The start of an invite. `society:` followed by a space is ordinary prose, and `did:society:` is a DID. */
const START = new RegExp(`(?:society${GAP})?${OPENING.join(GAP)}|(?<!did:)society:[a-z2-7]`, 'i');
const CID = /^baf[a-z2-7]{56}$/;

/** A run this long that holds digits is not a word, so it is redacted as a fragment of an invite. */
const SHORTEST_HIDDEN_PIECE = 24;
/** The threshold for refusing a room name is higher, because an open room may be given a random name. */
const SHORTEST_REFUSED_PIECE = 40;

/** These bound the hashing that any text can cause. A real invite needs one start and a few ends. */
const MAX_STARTS = 8;
const MAX_ENDS = 64;
const MAX_INVITE_CHARS = 32_768;

/** Where the first stretch of base32 starts that is neither a word, nor hexadecimal, nor an artifact's ID. */
function pieceAt(text: string, shortest: number): number {
  for (const { 0: run, index } of text.matchAll(/[a-z2-7]+/g)) {
    if (run.length >= shortest && /\d/.test(run) && /[g-z]/.test(run) && !CID.test(run)) return index;
  }
  return -1;
}

/** Chat wraps lines, adds quote marks and invisible characters, and changes case. An invite needs none of those. */
function lettersAndDigits(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z0-9]/g, '');
}

/** True of a damaged invite too, which must never be taken for the name of an open room. */
export function looksLikeInvite(text: string): boolean {
  return (
    /society:/i.test(text.normalize('NFKC').replace(/[\s\p{Cf}]/gu, '')) ||
    START.test(lettersAndDigits(text)) ||
    pieceAt(text, SHORTEST_REFUSED_PIECE) >= 0
  );
}

/**
 * Yields each possible split of the text into a payload and a checksum. If words follow the invite, only the checksum
 * can tell where it ends.
 */
export function* candidateSplitsOf(
  text: string,
  checksumChars: number,
): Generator<[payload: string, checksum: string]> {
  const compact = lettersAndDigits(text);
  const starts = [...compact.matchAll(new RegExp(OPENING.join(''), 'g'))].slice(0, MAX_STARTS);
  for (const { index: start } of starts) {
    const rest = compact.slice(start, start + MAX_INVITE_CHARS);
    const longest = rest.search(/[0189]|$/);
    const ends = rest.slice(0, longest + checksumChars).matchAll(new RegExp(`(?=([0-9a-f]{${checksumChars}}))`, 'g'));
    for (const { index: end, 1: checksum = '' } of [...ends].slice(0, MAX_ENDS)) yield [rest.slice(0, end), checksum];
  }
}

/**
 * How much text to redact: up to the last token of the sentence that is not an ordinary word. If that token is not a
 * checksum, the words after it may be fragments of the invite, so they are included.
 */
function lengthOfInvite(text: string): number {
  const sentence = text.slice(0, text.search(/(?<!^society)[.:;] |$/i));
  const parts = [...sentence.matchAll(/^(?:society\W*)?[a-z0-9]+|[a-z0-9]+/gi)];
  const last = parts.findLast(({ 0: part, index }) => index === 0 || part.length >= 16 || /\d/.test(part));
  if (!last) return text.length;
  const end = last.index + last[0].length;
  return /[0-9a-f]{8}$/i.test(last[0]) ? end : end + sentence.slice(end).search(/[^a-z\s>\\\p{Cf}-]|$/iu);
}

/** Redacts invites and relay tickets. Every log line and error message goes through it. */
export function withoutInvites(text: string): string {
  let shown = '';
  let rest = withoutTickets(text);
  for (let hidden = 0; ; hidden++) {
    const start = Math.min(...[rest.search(START), pieceAt(rest, SHORTEST_HIDDEN_PIECE)].filter((at) => at >= 0));
    if (start === Infinity) return shown + rest;
    shown += `${rest.slice(0, start)}[invite]`;
    if (hidden === MAX_STARTS) return shown;
    rest = rest.slice(start + lengthOfInvite(rest.slice(start)));
  }
}
