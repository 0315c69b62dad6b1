/** Finds a folder's documents. A path is only ever built from names that the folder listed, so no ID leads out of it. */
import type { Dirent } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { SocietyError } from '../../../errors.js';
import { bareId } from '../ids.js';
import type { Skipped } from '../record.js';

export const DOCUMENT_EXTENSIONS = 'md|markdown|mdx|txt|text|pdf';
const DOCUMENT_NAME = new RegExp(`\\.(?:${DOCUMENT_EXTENSIONS})$`, 'i');
/** `~$` starts an editor's lock file. */
const LEFT_OUT = /^(?:\.|~\$|node_modules$|__MACOSX$)/;

export interface Listed {
  readonly id: string;
  readonly path: string;
}

const FAULTS: Record<string, string> = {
  ENOENT: 'it does not exist',
  ENOTDIR: 'it is not a folder',
  EACCES: 'permission is denied',
};

/** Never a system error's own message, which holds an absolute path that peers should not see. */
export function faultOf(error: unknown): string {
  if (error instanceof SocietyError) return error.message;
  const { code } = error as { code?: string };
  return FAULTS[code ?? ''] ?? `it cannot be read${code ? ` (${code})` : ''}`;
}

async function entriesOf(folder: string): Promise<Dirent[]> {
  const entries = await readdir(folder, { withFileTypes: true });
  return entries.filter(({ name }) => !LEFT_OUT.test(name)).sort((a, b) => (a.name < b.name ? -1 : 1));
}

function entriesOfRoot(root: string): Promise<Dirent[]> {
  return entriesOf(root).catch((error) => {
    throw new SocietyError('unavailable', `files is unavailable: its folder cannot be listed, as ${faultOf(error)}.`);
  });
}

const isDocument = (entry: Dirent): boolean => entry.isFile() && DOCUMENT_NAME.test(entry.name);

export async function listDocuments(root: string, skip: (skipped: Skipped) => void): Promise<Listed[]> {
  const listed = new Map<string, Listed>();
  async function walk(folder: string, prefix: string, entries: Dirent[]): Promise<void> {
    for (const entry of entries) {
      const id = prefix + entry.name.normalize('NFC');
      const path = join(folder, entry.name);
      if (entry.isSymbolicLink()) skip({ id, reason: 'it is a symbolic link, and links are not followed' });
      else if (listed.has(id))
        skip({ id, reason: 'another file has the same name, with its accents encoded differently' });
      else if (isDocument(entry)) listed.set(id, { id, path });
      else if (entry.isDirectory()) {
        const inside = await entriesOf(path).catch((error) => skip({ id: `${id}/`, reason: faultOf(error) }));
        await walk(path, `${id}/`, inside ?? []);
      }
    }
  }
  await walk(root, 'file:', await entriesOfRoot(root));
  return [...listed.values()];
}

export async function findDocument(root: string, id: string): Promise<Listed | undefined> {
  const names = bareId(id).split('/');
  let entries = await entriesOfRoot(root);
  let path = root;
  for (const [depth, wanted] of names.entries()) {
    const entry = entries.find(({ name }) => name.normalize('NFC') === wanted);
    if (!entry) return undefined;
    path = join(path, entry.name);
    if (depth === names.length - 1) return isDocument(entry) ? { id, path } : undefined;
    entries = entry.isDirectory() ? await entriesOf(path).catch(() => []) : [];
  }
  return undefined;
}
