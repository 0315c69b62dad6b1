/** File artifacts in a folder of the home: one folder for each room, and one for uploads that no result has named yet. */
import * as fs from 'node:fs';
import { type FileHandle, open, readdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { messageOf, SocietyError } from '../../errors.js';
import { freeBytesAt } from '../../files/free-bytes.js';
import type { FileStore } from '../ports/file-store.js';
import { OWNER_ONLY, syncFolder } from './home.js';

export const FILE_STORE = 'file-store';

export class DiskFileStore implements FileStore {
  readonly #root: string;

  constructor(private readonly home: string) {
    this.#root = resolve(home, FILE_STORE);
  }

  async read(name: string, at: number, length: number): Promise<Uint8Array> {
    let file: FileHandle | undefined;
    try {
      file = await open(join(this.#root, name));
      const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, (await file.stat()).size - at)));
      return buffer.subarray(0, (await file.read(buffer, 0, buffer.length, at)).bytesRead);
    } catch {
      // The caller's check of the hash fails, and it fetches the bytes again.
      return new Uint8Array();
    } finally {
      await file?.close().catch(() => {});
    }
  }

  write(name: string, at: number, bytes: Uint8Array): Promise<void> {
    return this.#change(name, async (file) => {
      for (let done = 0; done < bytes.length; )
        done += (await file.write(bytes, done, bytes.length - done, at + done)).bytesWritten;
    });
  }

  sync(name: string, length: number): Promise<void> {
    return this.#change(name, async (file) => {
      await file.truncate(length);
      await file.sync();
      syncFolder(dirname(join(this.#root, name)));
    });
  }

  move(moves: readonly (readonly [string, string])[]): void {
    try {
      for (const [from, to] of moves) fs.renameSync(join(this.#root, from), this.#placeFor(to));
      for (const folder of new Set(moves.map(([, to]) => dirname(to)))) syncFolder(join(this.#root, folder));
    } catch (cause) {
      throw this.#failure(cause);
    }
  }

  remove(name: string): void {
    try {
      fs.rmSync(join(this.#root, name), { force: true });
    } catch {
      // It is listed again, and removed, by a later prune or start.
    }
  }

  list(folder: string): Promise<string[]> {
    return readdir(join(this.#root, folder)).catch(() => []);
  }

  freeBytes(): Promise<number> {
    return freeBytesAt(fs.existsSync(this.#root) ? this.#root : this.home);
  }

  #placeFor(name: string): string {
    const path = join(this.#root, name);
    if (fs.mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY.folder }))
      for (const folder of [this.#root, this.home]) syncFolder(folder);
    return path;
  }

  async #change(name: string, change: (file: FileHandle) => Promise<void>): Promise<void> {
    try {
      const file = await open(this.#placeFor(name), fs.constants.O_WRONLY | fs.constants.O_CREAT, OWNER_ONLY.file);
      await change(file).finally(() => file.close());
    } catch (cause) {
      throw this.#failure(cause);
    }
  }

  #failure(cause: unknown): SocietyError {
    const fault = (cause as NodeJS.ErrnoException).code ?? messageOf(cause);
    return new SocietyError('storage_failed', `A file could not be stored (${fault}). Check the node's disk.`, {
      cause,
    });
  }
}
