/**
 * Finds a folder's documents. A path is only ever built from names that the folder listed, so no ID leads out of it.
 * The calls are synchronous, because thousands of asynchronous ones take five times as long.
 */
import { type Dirent, lstatSync, readdirSync } from 'node:fs';
import { sep } from 'node:path';
import { SocietyError } from '../../../errors.js';
import { userCache } from '../../../files/user-cache.js';
import { bareId } from '../ids.js';
import type { Skipped } from '../record.js';
import { whyNotRead } from './formats.js';
import { Pacer } from './pacer.js';

/** `~$` starts an editor's lock file. */
const LEFT_OUT = /^(?:\.|~\$|node_modules$|__MACOSX$)/;

export interface Listed {
  readonly id: string;
  readonly path: string;
}

/** Differs once a file has been written, replaced or moved. */
export type Stamp = readonly [inode: number, size: number, mtimeMs: number, ctimeMs: number];

export interface Stamped extends Listed {
  readonly stamp: Stamp;
  readonly hasHardLinks: boolean;
}

export interface ListOptions {
  readonly signal?: AbortSignal;
  /** Called for each folder before it is listed. */
  readonly onFolder?: (path: string) => void;
}

type Skip = (skipped: Skipped) => void;

const FAULTS: Record<string, string> = {
  ENOENT: 'it does not exist',
  ENOTDIR: 'it is not a folder',
  EACCES: 'permission is denied',
};

/** Never a system error's own message, which holds an absolute path that peers should not see. */
export function faultOf(error: unknown): string {
  if (error instanceof SocietyError) return error.message;
  const { code, path } = error as NodeJS.ErrnoException;
  if (code === 'ENOENT' && path?.includes('\ufffd')) return 'its name is not UTF-8. Rename it';
  return FAULTS[code ?? ''] ?? `it cannot be read${code ? ` (${code})` : ''}`;
}

export const isSameStamp = (a: Stamp, b: Stamp): boolean =>
  a[0] === b[0] && a[1] === b[1] && a[2] === b[2] && a[3] === b[3];

/** A file that was moved or unpacked into the folder keeps its old mtime, but not its ctime. */
export const changedAt = ([, , mtimeMs, ctimeMs]: Stamp): number => Math.max(mtimeMs, ctimeMs);

function entriesOf(folder: string): Dirent[] {
  const entries = readdirSync(folder, { withFileTypes: true });
  return entries.filter(({ name }) => !LEFT_OUT.test(name)).sort((a, b) => (a.name < b.name ? -1 : 1));
}

function entriesOfRoot(root: string): Dirent[] {
  try {
    return entriesOf(root);
  } catch (error) {
    throw new SocietyError('unavailable', `files is unavailable: its folder cannot be listed, as ${faultOf(error)}.`);
  }
}

function entriesBelow({ id, path }: Listed, skip: Skip): Dirent[] {
  try {
    return entriesOf(path);
  } catch (error) {
    skip({ id, reason: faultOf(error) });
    return [];
  }
}

function whyNoDocument(entry: Dirent): string | undefined {
  if (entry.isFile()) return whyNotRead(entry.name);
  return entry.isSymbolicLink() ? 'it is a symbolic link, and links are not followed' : 'it is not a regular file';
}

function documentAt(id: string, path: string, entry: Dirent, skip: Skip): Stamped | undefined {
  let reason = whyNoDocument(entry);
  try {
    if (!reason) {
      const { ino, size, mtimeMs, ctimeMs, nlink } = lstatSync(path);
      return { id, path, stamp: [ino, size, mtimeMs, ctimeMs], hasHardLinks: nlink > 1 };
    }
  } catch (error) {
    reason = faultOf(error);
  }
  skip({ id, reason });
  return undefined;
}

export async function listDocuments(root: string, skip: Skip, options: ListOptions = {}): Promise<Stamped[]> {
  const pacer = new Pacer(options.signal);
  const cache = userCache();
  const listed = new Map<string, Stamped>();
  async function walk(folder: string, prefix: string, entries: Dirent[]): Promise<void> {
    for (const entry of entries) {
      if (pacer.isDue) await pacer.pause();
      const id = prefix + entry.name.normalize('NFC');
      const path = folder + sep + entry.name;
      if (entry.isDirectory()) {
        // It holds this folder's own index.
        if (path === cache) continue;
        options.onFolder?.(path);
        await walk(path, `${id}/`, entriesBelow({ id: `${id}/`, path }, skip));
      } else if (listed.has(id)) {
        skip({ id, reason: 'another file has the same name, with its accents encoded differently' });
      } else {
        const file = documentAt(id, path, entry, skip);
        if (file) listed.set(id, file);
      }
    }
  }
  options.onFolder?.(root);
  await walk(root, 'file:', entriesOfRoot(root));
  return [...listed.values()];
}

/** Finds documents by ID, and lists each folder on their paths only once. */
export function documentFinder(root: string): (id: string, skip: Skip) => Stamped | undefined {
  const folders = new Map<string, Map<string, Dirent>>();
  function entryIn(path: string, wanted: string): Dirent | undefined {
    if (!folders.has(path)) {
      const entries = path === root ? entriesOfRoot(root) : entriesOf(path);
      // Of two names that differ only in how accents are encoded, the first is the one that a search reads.
      folders.set(path, new Map(entries.reverse().map((entry) => [entry.name.normalize('NFC'), entry])));
    }
    return folders.get(path)?.get(wanted);
  }
  return (id, skip) => {
    let path = root;
    let entry: Dirent | undefined;
    try {
      for (const name of bareId(id).split('/')) {
        if (entry && !entry.isDirectory()) return undefined;
        entry = entryIn(path, name);
        if (!entry) return undefined;
        path += sep + entry.name;
      }
    } catch (error) {
      if (path === root) throw error;
      skip({ id, reason: faultOf(error) });
      return undefined;
    }
    return entry && documentAt(id, path, entry, skip);
  };
}
