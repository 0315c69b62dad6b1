/** What a result must show if its step `edits`, and what a diff may not carry. */
import { inflateSync } from 'node:zlib';
import { SocietyError } from '../errors.js';
import { LIMITS } from '../protocol/limits.js';
import type { Secrets } from '../secrets/secrets.js';

export const DIFF = 'diff';
export const NOT_REVISED = 'A revision was asked for, and no file has changed since the review.';
export const NO_DIFF =
  'This step is to edit files, and the result shows no change. Attach the patch as an artifact of the type "diff": ' +
  '{"artifact_type": "diff", "content": "diff --git …"}, or --artifact diff=FILE on the command line. ' +
  '"git add -N . && git diff --binary" prints one. If nothing could be changed, report the step as failed.';
export const MASKED_NOTE = 'A secret was masked in the diff, which therefore differs from the files.';

const HEADER = /^(diff --git |@@|\+\+\+ )/m;
const CHANGE = /^((?!--- |\+\+\+ )[-+]|(new|deleted) file mode |new mode |(rename|copy) to |GIT binary patch)/m;

export function diffAmong<Artifact extends { artifact_type: string }>(all: readonly Artifact[]): Artifact | undefined {
  return all.findLast(({ artifact_type }) => artifact_type === DIFF);
}

export function showsChange(diff: string): boolean {
  const start = diff.search(HEADER);
  return start >= 0 && CHANGE.test(diff.slice(start));
}

const BASE85 = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~';
const DIGITS = Uint8Array.from({ length: 128 }, (_, code) => BASE85.indexOf(String.fromCharCode(code)));

/** Git's base85, less the first letter of each line, which gives its length. Padding at the end does no harm to zlib. */
function fromBase85(lines: string): Buffer {
  const digits = lines.replace(/^.|\r?\n/gm, '');
  const bytes = Buffer.alloc(Math.floor(digits.length / 5) * 4);
  for (let group = 0; group < bytes.length / 4; group++) {
    let word = 0;
    for (let at = 5 * group; at < 5 * group + 5; at++) word = word * 85 + (DIGITS[digits.charCodeAt(at)] ?? 0);
    bytes.writeUInt32BE(word >>> 0, 4 * group);
  }
  return bytes;
}

/** A delta is two sizes and then instructions, each to copy from the old file or to insert up to 127 bytes. */
function insertedBy(delta: Buffer): Buffer {
  const pieces: Buffer[] = [];
  let at = 0;
  for (let sizes = 0; sizes < 2 && at < delta.length; at++) if (delta.readUInt8(at) < 0x80) sizes++;
  while (at < delta.length) {
    const instruction = delta.readUInt8(at++);
    const isCopy = instruction >= 0x80;
    if (!isCopy) pieces.push(delta.subarray(at, at + instruction));
    // Each of a copy's low seven bits stands for a byte of its offset or length.
    at += isCopy ? (instruction & 0x7f).toString(2).replaceAll('0', '').length : instruction;
  }
  return Buffer.concat(pieces);
}

function refuse(why: string): never {
  throw new SocietyError('invalid_input', why);
}

/** What a hunk of a binary patch gives away. Nothing if it only looks like one. */
function contentOf(hunk: string, file: () => string): Buffer | undefined {
  try {
    const bytes = inflateSync(fromBase85(hunk.slice(hunk.indexOf('\n') + 1)), { maxOutputLength: LIMITS.contentBytes });
    return hunk.startsWith('delta') ? insertedBy(bytes) : bytes;
  } catch (error) {
    if (error instanceof RangeError) refuse(`The binary file ${file()} is too large to be checked for secrets.`);
    return undefined;
  }
}

/**
 * A binary patch is compressed and checked against a hash, so a secret in it cannot be masked. Its first hunk gives the
 * new file, and is refused. Its second gives the old file, serves only to reverse the patch, and is left out.
 */
export function withoutBinarySecrets(text: string, secrets: Secrets): string {
  if (!text.includes('GIT binary patch')) return text;
  return text.replace(
    /^(GIT binary patch\r?\n)?((?:literal|delta) \d+\r?\n[\s\S]*?)(?:\n\r?\n|(?![\s\S]))/gm,
    (whole, isFirst, hunk, at) => {
      const file = (): string => /.*/.exec(text.slice(text.lastIndexOf('diff --git ', at)))?.[0].split(' b/')[1] ?? '';
      if (!secrets.occurIn(contentOf(hunk, file)?.toString() ?? '')) return whole;
      return isFirst
        ? refuse(`The change to ${file()} holds a secret, which cannot be masked in a binary patch. Take it out.`)
        : '';
    },
  );
}
