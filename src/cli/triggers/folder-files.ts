/** Lists and reads the files of a watched folder. No link is followed, and only regular files are opened. */
import { createHash } from 'node:crypto';
import { type BigIntStats, constants } from 'node:fs';
import { lstat, open, readdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import ignore from 'ignore';
import { messageOf } from '../../errors.js';
import { savedText } from '../../saved-text.js';
import type { FolderSource } from './config.js';

const MAX_TEXT_BYTES = 2 ** 20;
/** Hidden files, and what editors, browsers and copying tools write on the way to the real one. */
const TEMPORARY =
  /^\.|^~\$|~$|^#.*#$|^(4913|thumbs\.db|desktop\.ini)$|___jb_\w+___$|\.(te?mp(\.[\d.a-f]+)?|sw[nopx]|part|partial|filepart|crdownload|crswap|download|kate-swp)$/i;

export interface Listed {
  readonly stamp: string;
  readonly isEmpty: boolean;
}

export interface Listing {
  /** By the path below the folder, with `/` between its parts. */
  readonly files: Map<string, Listed>;
  /** Why each path could not be listed. The folder itself is the empty path. */
  readonly faults: Map<string, string>;
}

/** A program can set a file's modification time back, but not its change time. */
const stampOf = ({ ino, size, mtimeNs, ctimeNs }: BigIntStats): string => `${size}:${mtimeNs} ${ino}:${ctimeNs}`;

/** True of a file that was only given another owner, mode or link. */
export const hasSameSizeAndTime = (a: string, b: string): boolean => a.split(' ')[0] === b.split(' ')[0];

/** The node's home is left out, should it lie inside the folder. */
export async function listFolder({ path: top, patterns }: FolderSource, home: string): Promise<Listing> {
  const filter = ignore({ allowRelativePaths: true }).add(patterns.filter((one) => !one.startsWith('!')));
  const exceptions = ignore({ allowRelativePaths: true }).add(
    patterns.flatMap((one) => (one.startsWith('!') ? one.slice(1) : [])),
  );
  const listing: Listing = { files: new Map(), faults: new Map() };

  async function visit(name: string, isFolder: boolean): Promise<void> {
    const path = join(top, name);
    try {
      if (!isFolder) {
        const stats = await lstat(path, { bigint: true });
        if (stats.isFile()) listing.files.set(name, { stamp: stampOf(stats), isEmpty: stats.size === 0n });
      } else if ((await realpath(path)) !== home) {
        for (const entry of await readdir(path, { withFileTypes: true })) {
          const inner = name === '' ? entry.name : `${name}/${entry.name}`;
          if (TEMPORARY.test(entry.name) || exceptions.ignores(entry.isDirectory() ? `${inner}/` : inner)) continue;
          if (entry.isDirectory() || (entry.isFile() && filter.ignores(inner))) await visit(inner, entry.isDirectory());
        }
      }
    } catch (error) {
      const isMissing = (error as NodeJS.ErrnoException).code === 'ENOENT';
      if (isMissing && name.includes('\ufffd')) listing.faults.set(name, 'its name is not UTF-8');
      else if (!isMissing || name === '') listing.faults.set(name, messageOf(error));
    }
  }
  await visit('', true);
  return listing;
}

function textOf(bytes: Buffer): { text?: string } {
  try {
    const text = savedText(bytes);
    return text.includes('\0') ? {} : { text: text.replace(/\r\n?/g, '\n') };
  } catch {
    return {};
  }
}

/** Undefined if the file is no longer the one that was listed. */
export async function readListed(
  path: string,
  stamp: string,
  signal: AbortSignal,
): Promise<{ size: number; sha256: string; text?: string } | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK).catch(
    (error: NodeJS.ErrnoException) =>
      ['ENOENT', 'ELOOP'].includes(error.code ?? '') ? undefined : Promise.reject(error),
  );
  if (!file) return undefined;
  try {
    const isAsListed = async (): Promise<boolean> => stampOf(await file.stat({ bigint: true })) === stamp;
    if (!(await isAsListed())) return undefined;
    const hash = createHash('sha256');
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of file.createReadStream({ autoClose: false })) {
      signal.throwIfAborted();
      hash.update(chunk);
      size += chunk.length;
      if (size <= MAX_TEXT_BYTES) chunks.push(chunk);
    }
    if (!(await isAsListed())) return undefined;
    return { size, sha256: hash.digest('hex'), ...(size <= MAX_TEXT_BYTES && textOf(Buffer.concat(chunks))) };
  } finally {
    await file.close();
  }
}
