/**
 * A folder in the user's cache. A file appears whole, by a rename, and has a checksum, so processes share it without a
 * lock. All of it can be made again, so a file that is damaged or cannot be read or written simply counts as missing.
 */

import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unlessDiskFails } from '../../../../files/disk-faults.js';
import { ifWhole, withChecksum } from '../../../../state/checksum.js';

/** No process takes this long to write a file, so an older temporary file was left by a crash. */
const WRITTEN_WITHIN_MS = 60_000;
const TEMPORARY = '.tmp';

/** A file name for any text. */
export const nameFor = (text: string): string => createHash('sha256').update(text).digest('hex').slice(0, 32);

export class CacheFolder {
  constructor(readonly path: string) {}

  child(name: string): CacheFolder {
    return new CacheFolder(join(this.path, name));
  }

  /** Also removes the temporary files that a crash left. */
  names(): string[] {
    const all = unlessDiskFails(() => readdirSync(this.path)) ?? [];
    for (const name of all) if (name.endsWith(TEMPORARY) && this.ageOf(name) > WRITTEN_WITHIN_MS) this.remove(name);
    return all.filter((name) => !name.endsWith(TEMPORARY));
  }

  /** Gives nothing unless the file was written with the same `version`, which the checksum covers. */
  read(name: string, version: string): Buffer | undefined {
    const stored = unlessDiskFails(() => readFileSync(join(this.path, name)));
    const bytes = stored && ifWhole(version, stored);
    return bytes && stored.subarray(0, bytes.length);
  }

  /** Whether it was written. Only the user can read it, since an index holds the text of private documents. */
  write(name: string, version: string, bytes: Uint8Array): boolean {
    const temporary = randomUUID() + TEMPORARY;
    const isWritten = unlessDiskFails(() => {
      mkdirSync(this.path, { recursive: true, mode: 0o700 });
      writeFileSync(join(this.path, temporary), withChecksum(version, bytes), { mode: 0o600 });
      renameSync(join(this.path, temporary), join(this.path, name));
      return true;
    });
    if (!isWritten) this.remove(temporary);
    return isWritten ?? false;
  }

  remove(name: string): void {
    unlessDiskFails(() => rmSync(join(this.path, name), { recursive: true, force: true }));
  }

  /** In milliseconds since it was written or touched. 0 if it is not there. */
  ageOf(name: string): number {
    return unlessDiskFails(() => Date.now() - statSync(join(this.path, name)).mtimeMs) ?? 0;
  }

  touch(): void {
    unlessDiskFails(() => utimesSync(this.path, new Date(), new Date()));
  }
}
