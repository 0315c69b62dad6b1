/** Brings the local models into the user's cache. A file gets its name only once it is whole and its hash is right. */
import { createHash, randomUUID } from 'node:crypto';
import { open, readdir, rename, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { messageOf, SocietyError } from '../../errors.js';
import { freeBytesAt } from '../../files/free-bytes.js';
import { makePrivateFolder } from '../../files/user-cache.js';
import { bytesOf, type LocalModel, type ModelFile, megabytes } from './catalogue.js';
import { download, urlOf } from './download.js';
import { type FileState, folderOf, markVerified, modelsFolder, stateOf } from './store.js';

export interface PullOptions {
  readonly signal: AbortSignal;
  /** Before each file that must be downloaded. */
  onFile?(file: PulledFile): void;
  /** Over all the files that must be downloaded. */
  onProgress?(doneBytes: number, totalBytes: number): void;
}

export interface PulledFile {
  /** The repository and the path in it. */
  readonly name: string;
  readonly bytes: number;
  readonly was: Exclude<FileState, 'ready'>;
}

const PARTIAL = '.partial-';
const ELSEWHERE = 'or set XDG_CACHE_HOME to another folder.';

const nameOf = (model: LocalModel, file: ModelFile): string => `${model.repository}/${file.path}`;

async function writeVerified(path: string, model: LocalModel, file: ModelFile, chunks: AsyncIterable<Uint8Array>) {
  const hash = createHash('sha256');
  const handle = await open(path, 'wx', 0o600);
  try {
    let bytes = 0;
    for await (const chunk of chunks) {
      hash.update(chunk);
      bytes += chunk.length;
      if (bytes > file.bytes) break;
      await handle.appendFile(chunk);
    }
    if (hash.digest('hex') !== file.sha256) {
      throw new SocietyError(
        'unavailable',
        `What was sent as ${nameOf(model, file)} does not have its pinned SHA-256 hash, and was discarded. A proxy, a login page or the mirror in HF_ENDPOINT may have changed it.`,
      );
    }
    await handle.sync();
  } finally {
    await handle.close();
  }
}

async function install(model: LocalModel, file: ModelFile, chunks: AsyncIterable<Uint8Array>): Promise<void> {
  const path = join(folderOf(model), file.path);
  const partial = `${path}${PARTIAL}${randomUUID()}`;
  await makePrivateFolder(dirname(path));
  try {
    await writeVerified(partial, model, file, chunks);
    await markVerified(partial);
    await rename(partial, path);
  } catch (error) {
    // Another pull may have finished this file first, and removed the partial copy.
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT' || (await stateOf(model, file)) !== 'ready') throw error;
  } finally {
    await rm(partial, { force: true });
  }
}

/** Those of a pull that was killed, and of one that is still running and no longer needs them. */
async function removePartials(model: LocalModel, file: ModelFile): Promise<void> {
  const path = join(folderOf(model), file.path);
  const partials = (await readdir(dirname(path))).filter((name) => name.startsWith(`${basename(path)}${PARTIAL}`));
  await Promise.allSettled(partials.map((name) => rm(join(dirname(path), name))));
}

async function requireSpace(bytes: number): Promise<void> {
  const free = await freeBytesAt(await makePrivateFolder(modelsFolder()));
  if (free >= bytes) return;
  const lack = `The models need ${megabytes(bytes)} in ${modelsFolder()}, which has ${megabytes(free)} free.`;
  throw new SocietyError('storage_failed', `${lack} Free some space, ${ELSEWHERE}`);
}

async function pull(models: readonly LocalModel[], { signal, onFile, onProgress }: PullOptions): Promise<PulledFile[]> {
  const all = models.flatMap((model) => model.files.map((file) => ({ model, file })));
  const states = await Promise.all(all.map(({ model, file }) => stateOf(model, file, { rehash: true })));
  const total = bytesOf(all.filter((_, at) => states[at] !== 'ready').map(({ file }) => file));
  if (total > 0) await requireSpace(total);

  let done = 0;
  async function* counted(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const chunk of chunks) {
      done += chunk.length;
      onProgress?.(Math.min(done, total), total);
      yield chunk;
    }
  }
  const pulled: PulledFile[] = [];
  for (const [at, { model, file }] of all.entries()) {
    signal.throwIfAborted();
    const was = states[at];
    if (was && was !== 'ready') {
      const one = { name: nameOf(model, file), bytes: file.bytes, was };
      const url = urlOf(model, file);
      onFile?.(one);
      await install(model, file, counted(download(url, one.name, signal)));
      pulled.push(one);
    }
    await removePartials(model, file);
  }
  return pulled;
}

/** Checks every file's hash, and downloads those that are missing or damaged. Resolves to those. */
export async function pullModels(models: readonly LocalModel[], options: PullOptions): Promise<PulledFile[]> {
  try {
    return await pull(models, options);
  } catch (error) {
    const { syscall, code } = error as NodeJS.ErrnoException;
    if (!syscall) throw error;
    const remedy =
      code === 'ENOSPC' || code === 'EDQUOT' ? 'Free some space' : 'Make it a folder that you can write to';
    const fault = `Cannot save the models in ${modelsFolder()} (${messageOf(error)}).`;
    throw new SocietyError('storage_failed', `${fault} ${remedy}, ${ELSEWHERE}`);
  }
}
