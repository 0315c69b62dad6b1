import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { messageOf, SocietyError } from '../errors.js';
import { startFaultCode } from '../node/adapters/start-fault.js';
import { savedText } from '../saved-text.js';

const FAULTS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

/** A file that the user named, or stdin for `-`. */
export async function readText(path: string): Promise<string> {
  try {
    return savedText(await (path === '-' ? buffer(process.stdin) : readFile(path)));
  } catch (error) {
    const fault = FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new SocietyError(startFaultCode(error), `Cannot read ${path === '-' ? 'stdin' : path}: ${fault}.`);
  }
}

/** For text that means the same whichever line ends its editor uses. An artifact, such as a diff, does not. */
export async function readProse(path: string): Promise<string> {
  return (await readText(path)).replace(/\r\n?/g, '\n');
}
