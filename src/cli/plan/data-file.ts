import { type ErrorCode, SocietyError } from '../../errors.js';
import type { Source } from '../../input/data.js';
import { readText } from '../read-text.js';

/** Reads JSON or YAML and hands it to `check`. Any fault is reported as `code`, with the file's name. */
export async function readDataFile<Checked>(
  path: string,
  code: ErrorCode,
  check: (data: unknown) => Checked,
  options?: Omit<Source, 'text'>,
): Promise<Checked> {
  const text = await readText(path);
  // Loaded only now: the YAML parser would be a quarter of the time of a command that reads no file.
  const { parseDocument } = await import('../../input/document.js');
  try {
    return check(parseDocument({ ...options, text }, /\.jsonc?$/i.test(path)));
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError(
      error.code === 'too_large' ? error.code : code,
      `${path === '-' ? 'stdin' : path}: ${error.message}`,
    );
  }
}
