/** Reads a file or folder of the caller's. No link inside a folder is followed, and only regular files are opened. */
import { constants, type Stats } from 'node:fs';
import { lstat, open, readdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, SocietyError } from '../errors.js';
import { LIMITS } from '../protocol/limits.js';
import { type FolderEntry, sizeOfEntries } from '../protocol/manifest.js';
import { requireFileWithinLimit, tooManyEntries } from './limits.js';
import type { FileStream } from './streams.js';

export interface PathContent extends FileStream {
  readonly size: number;
  /** The links, pipes, sockets and devices inside a folder. */
  readonly leftOut: readonly string[];
}

const isExecutable = ({ mode }: Stats): boolean => (mode & 0o100) !== 0;

function unreadable(label: string, cause: unknown): SocietyError {
  if (cause instanceof SocietyError) return cause;
  const { code } = cause as NodeJS.ErrnoException;
  const fault = code === 'ENOENT' ? 'there is no such file, or its name is not UTF-8' : (code ?? messageOf(cause));
  return new SocietyError('invalid_input', `Cannot read ${label}: ${fault}.`, { cause });
}

async function* bytesOf(path: string, label: string, listed: Stats): AsyncGenerator<Uint8Array> {
  const changed = () => new SocietyError('invalid_input', `${label} changed while it was being read. Try again.`);
  try {
    // It may have been replaced by a link or a pipe since it was listed.
    const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      const isAsListed = async (): Promise<boolean> => {
        const now = await file.stat();
        return (['dev', 'ino', 'size', 'mtimeMs'] as const).every((field) => now[field] === listed[field]);
      };
      if (!(await isAsListed())) throw changed();
      for (let left = listed.size; left > 0; ) {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(Math.min(left, LIMITS.blobChunkBytes)));
        if (bytesRead === 0) throw changed();
        left -= bytesRead;
        yield buffer.subarray(0, bytesRead);
      }
      if (!(await isAsListed())) throw changed();
    } finally {
      await file.close();
    }
  } catch (cause) {
    throw unreadable(label, cause);
  }
}

async function readFolder(top: string, label: string): Promise<PathContent> {
  const entries: FolderEntry[] = [];
  const files: [path: string, stats: Stats][] = [];
  const leftOut: string[] = [];
  async function list(folder: string): Promise<void> {
    for (const name of (await readdir(join(top, folder))).sort()) {
      const path = folder === '' ? name : `${folder}/${name}`;
      const stats = await lstat(join(top, path)).catch((cause) => Promise.reject(unreadable(join(label, path), cause)));
      if (stats.isFile()) {
        entries.push({ path, size: stats.size, executable: isExecutable(stats) });
        files.push([path, stats]);
      } else if (stats.isDirectory()) {
        entries.push({ path });
        await list(path);
      } else leftOut.push(path);
      if (entries.length > LIMITS.entriesPerFolder) throw tooManyEntries(label);
    }
  }
  await list('');
  async function* bytes(): AsyncGenerator<Uint8Array> {
    for (const [path, stats] of files) yield* bytesOf(join(top, path), join(label, path), stats);
  }
  return { entries, size: sizeOfEntries(entries), leftOut, bytes: bytes() };
}

/** `path` itself may be a link, since the caller has named it. Nothing is opened until `bytes` is read. */
export async function readPath(path: string, label = path): Promise<PathContent> {
  try {
    const real = await realpath(path);
    const stats = await lstat(real);
    if (!stats.isFile() && !stats.isDirectory())
      throw new SocietyError('invalid_input', `${label} is neither a file nor a folder.`);
    const content = stats.isDirectory()
      ? await readFolder(real, label)
      : { executable: isExecutable(stats), size: stats.size, leftOut: [], bytes: bytesOf(real, label, stats) };
    requireFileWithinLimit(label, content.size);
    return content;
  } catch (cause) {
    throw unreadable(label, cause);
  }
}
