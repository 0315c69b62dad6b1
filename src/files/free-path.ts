/** Finds a place in a folder for something that a peer has named. Any text is a name, and none leads out of the folder. */
import { lstatSync, mkdirSync } from 'node:fs';
import { extname, join } from 'node:path';
import { LIMITS } from '../protocol/limits.js';

/** Leaves room for a number. */
const NAME_BYTES = LIMITS.fileNameBytes - 8;
const UNSAFE = process.platform === 'win32' ? /[\p{Cc}\\:*?"<>|]|[. ]$/gu : /\p{Cc}/gu;

function safeName(text: string): string {
  if (/^\.{0,2}$/.test(text)) return '_';
  const name = text.toWellFormed().replace(UNSAFE, '_');
  return name.slice(0, new TextEncoder().encodeInto(name, new Uint8Array(NAME_BYTES)).read);
}

/** Each `/` in the text starts a folder. */
export const namesIn = (text: string): string[] => text.split('/').map(safeName);

export function numbered(name: string, number: number): string {
  const extension = extname(name);
  return number === 1 ? name : `${name.slice(0, name.length - extension.length)}~${number}${extension}`;
}

/**
 * A path below `top` at which nothing exists, with its parent folders made. A name that is taken gets a number, as in
 * `a~2.txt`. The file system is asked, since it may take names that differ in case or accents for one.
 * Calls that share `lastNumbers` do not try the same numbers again.
 */
export function freePath(top: string, text: string, lastNumbers = new Map<string, number>()): string {
  const names = namesIn(text);
  let path = top;
  for (const [at, name] of names.entries()) {
    const isLast = at === names.length - 1;
    const wanted = join(path, name);
    for (let number = (isLast && lastNumbers.get(wanted)) || 1; ; number++) {
      const candidate = join(path, numbered(name, number));
      const found = lstatSync(candidate, { throwIfNoEntry: false });
      if (found && (isLast || !found.isDirectory())) continue;
      if (!found && !isLast) mkdirSync(candidate);
      if (isLast) lastNumbers.set(wanted, number);
      path = candidate;
      break;
    }
  }
  return path;
}
