import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { relative } from 'node:path';
import { isWithin } from '../commands/hidden-paths.js';

const OWNER_WRITES = 0o200;

function orNothing<Item>(read: () => Item[]): Item[] {
  try {
    return read();
  } catch {
    // The process has ended, or is another user's, or this system has no /proc.
    return [];
  }
}

/**
 * The files under `root` that some process has open for writing. Once a step's processes have ended, those are others':
 * the log that a daemon's output is redirected to, or an editor's swap file.
 */
export function filesBeingWritten(root: string): string[] {
  const processes = orNothing(() => readdirSync('/proc')).filter((name) => /^\d+$/.test(name));
  const links = processes.flatMap((pid) =>
    orNothing(() => readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`)),
  );
  const written = links.flatMap((link) =>
    orNothing(() => {
      const path = readlinkSync(link);
      return isWithin(root, path) && lstatSync(link).mode & OWNER_WRITES ? [relative(root, path)] : [];
    }),
  );
  return [...new Set(written)];
}
