/** Builds the reason for a command's failure from its own output. */
import { stripVTControlCharacters } from 'node:util';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import type { Finished } from './run-process.js';

/** Small enough that a whole message fits in `LIMITS.reasonChars`. */
const QUOTED_CHARS = 1_300;

export const wordsIn = (stream: string): string => stripVTControlCharacters(stream).trim();

export function tailOf(words: string, chars = QUOTED_CHARS): string {
  return words.length > chars ? `…${words.slice(-chars).toWellFormed()}` : words;
}

/** Agents explain their failures on either stream, and the other often holds only a warning. */
function quoted({ stdout, stderr }: Finished): string {
  const [out, err] = [wordsIn(stdout), wordsIn(stderr)];
  if (out === '' || err === '') return tailOf(out || err);
  const shareBeside = (other: string): number => QUOTED_CHARS - Math.min(other.length, QUOTED_CHARS / 2);
  return `${tailOf(out, shareBeside(err))}\nOn stderr: ${tailOf(err, shareBeside(out))}`;
}

/** Undefined if the command exited with 0. */
export function failureOf(finished: Finished): string | undefined {
  const { code, killedBy, hasOverflowed } = finished;
  if (code === 0 && !hasOverflowed) return undefined;
  const exit = killedBy ? `was killed by ${killedBy}` : `exited with code ${code}`;
  const ending = hasOverflowed ? `printed more than the limit of ${formatBytes(LIMITS.contentBytes)}` : exit;
  const said = quoted(finished);
  return `The command ${ending}${said ? `: ${said}` : '.'}`;
}
