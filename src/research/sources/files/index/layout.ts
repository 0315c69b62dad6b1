/** Where a folder's index is kept, and when it is removed. */
import { stat } from 'node:fs/promises';
import { userCache } from '../../../../files/user-cache.js';
import { CacheFolder, nameFor } from './cache-folder.js';

/** The names in an index's folder. `vectors` has a folder for each embedder. */
export const ROOT = 'root';
export const CATALOGUE = 'catalogue';
export const TEXTS = 'texts';
export const VECTORS = 'vectors';
/** There while `texts` may hold files that the catalogue does not know of. */
export const UNFINISHED = 'unfinished';

const UNUSED_FOR_MS = 60 * 24 * 3_600_000;

export class IndexFolders {
  readonly #all = new CacheFolder(userCache('folders'));
  readonly own: CacheFolder;

  constructor(private readonly root: string) {
    this.own = this.#all.child(nameFor(root));
  }

  others(): CacheFolder[] {
    return this.#all
      .names()
      .map((name) => this.#all.child(name))
      .filter(({ path }) => path !== this.own.path);
  }

  markUsed(): void {
    if (this.own.read(ROOT, ROOT)) this.own.touch();
    else this.own.write(ROOT, ROOT, Buffer.from(this.root));
  }

  /** A folder that is gone loses its text at once. Its vectors stay until they expire, in case it was only moved. */
  async removeUnused(): Promise<void> {
    for (const name of this.#all.names()) {
      const index = this.#all.child(name);
      const root = index.read(ROOT, ROOT)?.toString();
      if (root && (await isGone(root))) for (const part of [CATALOGUE, TEXTS]) index.remove(part);
      removeIfUnused(this.#all, name);
    }
    const vectors = this.own.child(VECTORS);
    for (const name of vectors.names()) removeIfUnused(vectors, name);
  }
}

function removeIfUnused(parent: CacheFolder, name: string): void {
  if (parent.ageOf(name) > UNUSED_FOR_MS) parent.remove(name);
}

const isGone = (path: string): Promise<boolean> =>
  stat(path).then(
    () => false,
    ({ code }) => code === 'ENOENT' || code === 'ENOTDIR',
  );
