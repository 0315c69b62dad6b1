import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, SocietyError } from '../errors.js';

const FAULTS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
};

/** A file that the user named, or stdin for `-`. */
export async function readText(path: string): Promise<string> {
  try {
    const bytes = await (path === '-' ? buffer(process.stdin) : readFile(path));
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    const fault = FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new SocietyError('invalid_input', `Cannot read ${path === '-' ? 'stdin' : path}: ${fault}.`);
  }
}

/** For text that means the same whichever line ends its editor uses. An artifact, such as a diff, does not. */
export async function readProse(path: string): Promise<string> {
  return (await readText(path)).replace(/\r\n?/g, '\n');
}
