import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, SocietyError } from '../errors.js';

const FAULTS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
};

/** By byte order mark. Windows PowerShell's `>` writes UTF-16. */
const MARKED_ENCODINGS: Record<string, string> = { fffe: 'utf-16le', feff: 'utf-16be' };

/** A file that the user named, or stdin for `-`. */
export async function readText(path: string): Promise<string> {
  try {
    const bytes = await (path === '-' ? buffer(process.stdin) : readFile(path));
    return new TextDecoder(MARKED_ENCODINGS[bytes.toString('hex', 0, 2)] ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch (error) {
    const fault = FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new SocietyError('invalid_input', `Cannot read ${path === '-' ? 'stdin' : path}: ${fault}.`);
  }
}
