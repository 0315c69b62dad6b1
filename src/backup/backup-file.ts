/** Backups as files that the user has named. */
import { randomUUID } from 'node:crypto';
import { type FileHandle, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, SocietyError } from '../errors.js';
import { OWNER_ONLY, syncFolder } from '../node/adapters/home.js';
import { type BackupHeader, BackupReader } from './format.js';

export async function readBackupFile<Result>(
  path: string,
  task: (reader: BackupReader) => Promise<Result>,
): Promise<Result> {
  const file = await open(path).catch((cause: NodeJS.ErrnoException) => {
    const fault = cause.code === 'ENOENT' ? 'there is no such file' : messageOf(cause);
    throw new SocietyError('invalid_input', `Cannot read ${path}: ${fault}.`, { cause });
  });
  try {
    if ((await file.stat()).isDirectory())
      throw new SocietyError('invalid_input', `${path} is a folder. Name a file that society-node backup has written.`);
    return await task(new BackupReader(file.createReadStream({ autoClose: false }), path));
  } finally {
    await file.close();
  }
}

/** Whatever else is there may be the only copy of something, such as another node's key. */
async function requireReplaceable(path: string, did: string): Promise<void> {
  const stats = await stat(path).catch(() => undefined);
  if (!stats || (stats.isFile() && stats.size === 0)) return;
  const earlier = stats.isFile() ? await readBackupFile(path, (reader) => reader.header()).catch(() => {}) : undefined;
  if (earlier?.did === did) return;
  const what = stats.isDirectory() ? 'is a folder' : 'exists, and is not a backup of this node';
  throw new SocietyError('invalid_input', `${path} ${what}. Name a new file.`);
}

async function* copiedTo(file: FileHandle, chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  for await (const chunk of chunks) {
    await file.appendFile(chunk);
    yield chunk;
  }
}

/** The file appears, or replaces an earlier backup of the same node, only once it is whole, checked and synced. */
export async function writeBackupFile(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
): Promise<BackupHeader & { records: number; bytes: number }> {
  const draft = `${path}.${randomUUID().slice(0, 8)}.tmp`;
  const file = await open(draft, 'wx', OWNER_ONLY.file).catch((cause: NodeJS.ErrnoException) => {
    const message = `Cannot write in ${dirname(path)} (${cause.code}). Name a file in a folder that you can write to.`;
    throw new SocietyError('invalid_input', message, { cause });
  });
  const copying = copiedTo(file, chunks);
  try {
    const reader = new BackupReader(copying, 'What the node sent');
    const header = await reader.header();
    await requireReplaceable(path, header.did);
    let records = 0;
    for await (const { type } of reader.entries()) if (type === 'record') records++;
    await file.sync();
    const { size: bytes } = await file.stat();
    await rename(draft, path);
    syncFolder(dirname(path));
    return { ...header, records, bytes };
  } catch (cause) {
    if (cause instanceof SocietyError) throw cause;
    throw new SocietyError('storage_failed', `No backup was written to ${path} (${messageOf(cause)}).`, { cause });
  } finally {
    await copying.return(undefined);
    await file.close();
    await rm(draft, { force: true });
  }
}
