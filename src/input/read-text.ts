import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { type ErrorCode, messageOf, SocietyError } from '../errors.js';
import { savedText } from '../saved-text.js';

const FAULTS: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission is denied',
};

export const nameOfFile = (path: string): string => (path === '-' ? 'stdin' : path);

export function cannotRead(path: string, error: unknown): string {
  const fault = FAULTS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
  return `Cannot read ${nameOfFile(path)}: ${fault}.`;
}

/** A file that the user named, or stdin for `-`. */
export async function readSavedText(
  path: string,
  codeOf: (error: unknown) => ErrorCode = () => 'invalid_input',
): Promise<string> {
  try {
    return savedText(await (path === '-' ? buffer(process.stdin) : readFile(path)));
  } catch (error) {
    throw new SocietyError(codeOf(error), cannotRead(path, error));
  }
}
