import { fstatSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';

const STDOUT = 1;

/** The folder in which a printed report will be read: that of the file it is redirected to, where the system tells it. */
export function folderOfOutput(): string {
  try {
    if (fstatSync(STDOUT).isFile()) return dirname(realpathSync(`/proc/self/fd/${STDOUT}`));
  } catch {
    // Only Linux has that link.
  }
  return process.cwd();
}
