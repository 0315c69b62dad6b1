/** Writes a file or folder out. It appears at its path only once it is whole. */
import { randomUUID } from 'node:crypto';
import { lstat, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, SocietyError } from '../errors.js';
import { ByteReader, type FileStream } from './streams.js';

/** Windows reads these as a separator and as a drive or a stream, which would lead out of the folder. */
const UNSAFE_ON_WINDOWS = /[\\:]/;

export interface WriteOptions {
  signal?: AbortSignal;
  /** For a copy that no crash needs to keep, and so is not synced. */
  isTemporary?: boolean;
}

async function requireReplaceable(path: string, isFolder: boolean): Promise<void> {
  const stats = await lstat(path).catch(() => undefined);
  if (!stats || (isFolder ? stats.isDirectory() && (await readdir(path)).length === 0 : stats.isFile())) return;
  const fault = isFolder ? 'exists, and is not an empty folder' : 'exists, and is not a regular file';
  throw new SocietyError('invalid_input', `${path} ${fault}. Name a new path.`);
}

async function writeFile(
  path: string,
  reader: ByteReader,
  { size, executable }: { size: number; executable?: boolean },
  { signal, isTemporary }: WriteOptions,
): Promise<void> {
  // Exclusive, so that two names which this file system takes for one fail instead of overwriting each other.
  const file = await open(path, 'wx', executable ? 0o777 : 0o666);
  try {
    let written = 0;
    for await (const part of reader.take(size)) {
      signal?.throwIfAborted();
      await file.appendFile(part);
      written += part.length;
    }
    if (written < size) throw new SocietyError('unavailable', 'The artifact was cut short on its way. Try again.');
    if (!isTemporary) await file.sync();
  } finally {
    await file.close();
  }
}

/** A file replaces a file, and a folder only an empty one. `entries` must have passed `listingSchema`. */
export async function writePath(
  given: string,
  { entries, executable, size, bytes }: FileStream & { size: number },
  options: WriteOptions = {},
): Promise<void> {
  const path = resolve(given);
  const draft = join(dirname(path), `.society-${randomUUID().slice(0, 8)}.tmp`);
  const reader = new ByteReader(bytes);
  try {
    await requireReplaceable(path, entries !== undefined);
    await mkdir(entries ? draft : dirname(path), { recursive: true });
    if (!entries) await writeFile(draft, reader, { size, executable }, options);
    for (const entry of entries ?? []) {
      options.signal?.throwIfAborted();
      if (process.platform === 'win32' && UNSAFE_ON_WINDOWS.test(entry.path))
        throw new Error(`${JSON.stringify(entry.path)} cannot be a name on Windows`);
      if (entry.size === undefined) await mkdir(join(draft, entry.path));
      else await writeFile(join(draft, entry.path), reader, { ...entry, size: entry.size }, options);
    }
    await rename(draft, path);
  } catch (cause) {
    await rm(draft, { recursive: true, force: true }).catch(() => {});
    if (cause instanceof SocietyError) throw cause;
    if (options.signal?.aborted) throw new SocietyError('aborted', 'The call was aborted.', { cause });
    throw new SocietyError('storage_failed', `Nothing was written to ${path} (${messageOf(cause)}).`, { cause });
  } finally {
    await reader.close();
  }
}
