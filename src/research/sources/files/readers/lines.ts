import { stripVTControlCharacters } from 'node:util';
import { savedText } from '../../../../saved-text.js';
import { unreadable } from '../content.js';

/** A text file's text, with "\n" at the end of each line. */
export function textOfFile(bytes: Uint8Array): string {
  // A saved terminal log has colour codes, which would cling to the words beside them.
  const text = stripVTControlCharacters(savedText(bytes)).replace(/\r\n?/g, '\n');
  if (text.includes('\0')) throw unreadable('it holds NUL bytes. Save it as UTF-8 text');
  return text;
}

/** Gives the line of an offset. It is quick when each offset is near the one before. */
export function lineFinder(text: string): (offset: number) => number {
  let at = 0;
  let line = 1;
  return (offset) => {
    for (; at < offset; at++) if (text[at] === '\n') line++;
    for (; at > offset; at--) if (text[at - 1] === '\n') line--;
    return line;
  };
}
