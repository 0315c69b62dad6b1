/** The local models in the user's cache, and whether their files are the pinned ones. */
import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import QuickLRU from 'quick-lru';
import { userCache } from '../../files/user-cache.js';
import type { LocalModel, ModelFile } from './catalogue.js';

export type FileState = 'ready' | 'missing' | 'damaged';

/**
 * A file whose hash was found right gets this modification time. Any later write changes it, so a start can trust the
 * file without hashing hundreds of megabytes.
 */
const VERIFIED_AT = new Date('2020-01-01T00:00:00Z');

/** For files that cannot be marked: damaged ones, and those in a read-only cache. */
const hashes = new QuickLRU<string, Promise<string>>({ maxSize: 64 });

export const modelsFolder = (): string => userCache('models');

export const revisionsFolderOf = ({ repository }: LocalModel): string =>
  join(modelsFolder(), repository.replace('/', '--'));

export const folderOf = (model: LocalModel): string => join(revisionsFolderOf(model), model.revision);

export const markVerified = (path: string): Promise<void> => utimes(path, new Date(), VERIFIED_AT);

async function sha256Of(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest('hex');
}

/** With `rehash`, it also finds damage that left the modification time alone, as a failing disk does. */
export async function stateOf(model: LocalModel, file: ModelFile, { rehash = false } = {}): Promise<FileState> {
  const path = join(folderOf(model), file.path);
  const found = await stat(path).catch(() => undefined);
  if (!found) return 'missing';
  if (!found.isFile() || found.size !== file.bytes) return 'damaged';
  const isMarked = found.mtimeMs === VERIFIED_AT.getTime();
  if (isMarked && !rehash) return 'ready';

  const version = `${path} ${found.ino} ${found.ctimeMs}`;
  const hashing = (!rehash && hashes.get(version)) || sha256Of(path).catch(() => 'unreadable');
  hashes.set(version, hashing);
  const isRight = (await hashing) === file.sha256;
  if (isRight !== isMarked) await (isRight ? markVerified(path) : utimes(path, new Date(), new Date())).catch(() => {});
  return isRight ? 'ready' : 'damaged';
}

/** The model's folder, if all of its files are there and sound. */
export async function findModel(model: LocalModel): Promise<string | undefined> {
  const states = await Promise.all(model.files.map((file) => stateOf(model, file)));
  return states.every((state) => state === 'ready') ? folderOf(model) : undefined;
}
