import type { ErrorCode } from '../../errors.js';
import type { Source } from '../../input/data.js';
import { DataFile } from '../../input/data-file.js';
import { readText } from '../read-text.js';

/** Reads JSON or YAML and hands it to `check`. Any fault is reported as `code`, with the file's name and the line. */
export async function readDataFile<Checked>(
  path: string,
  code: ErrorCode,
  check: (data: unknown) => Checked,
  options?: Omit<Source, 'text'>,
): Promise<Checked> {
  return (await DataFile.parse(path, { ...options, text: await readText(path) }, code)).check(check);
}
