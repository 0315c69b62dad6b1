/**
 * A file that says how much of the write-ahead log has been synced. A log that ends before the mark has lost
 * acknowledged writes, while one that is torn after it has only met a power cut. The mark is written after the sync and
 * need not be synced itself: one that lags behind only promises less.
 */
import { closeSync, constants, fstatSync, fsync, openSync, readdirSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ifWhole, withChecksum } from '../checksum.js';

export const MARK_FILE = 'SYNCED';

export interface Mark {
  readonly log: number;
  readonly bytes: number;
}

export const logName = (log: number): string => `${String(log).padStart(6, '0')}.log`;

/** The numbers in the names that match, in ascending order. */
export const numbersIn = (names: readonly string[], pattern: RegExp): number[] =>
  names.flatMap((name) => pattern.exec(name)?.slice(1).map(Number) ?? []).sort((a, b) => a - b);

export const logsIn = (names: readonly string[]): number[] => numbersIn(names, /^(\d+)\.log$/);

export function parseMark(file: Buffer): Mark | undefined {
  const mark = Buffer.from(ifWhole(MARK_FILE, file) ?? []);
  return mark.length === 12 ? { log: mark.readUIntLE(0, 6), bytes: mark.readUIntLE(6, 6) } : undefined;
}

/** For the process that holds LevelDB's lock. Like LevelDB it keeps its files open, so the folder can be renamed. */
export class SyncedMark {
  readonly #file: number;
  #log: { readonly number: number; readonly file: number; bytes: number } | undefined;

  constructor(private readonly folder: string) {
    this.#file = openSync(join(folder, MARK_FILE), constants.O_WRONLY | constants.O_CREAT, 0o600);
  }

  /** Call after each synced write, and before the next starts. Once it resolves, that write survives a power cut. */
  async advance(): Promise<void> {
    // On macOS, LevelDB's fsync leaves data in the drive's cache. Node's is F_FULLFSYNC, which empties all of that cache.
    if (process.platform === 'darwin') await promisify(fsync)(this.#file);
    // A log that has not grown has been followed by another.
    if (!this.#measure()) this.#openNewestLog();
    if (!this.#log) return;
    const mark = Buffer.alloc(12);
    mark.writeUIntLE(this.#log.number, 0, 6);
    mark.writeUIntLE(this.#log.bytes, 6, 6);
    const stored = withChecksum(MARK_FILE, mark);
    writeSync(this.#file, stored, 0, stored.length, 0);
  }

  close(): void {
    closeSync(this.#file);
    if (this.#log) closeSync(this.#log.file);
  }

  /** Returns whether the log has grown. */
  #measure(): boolean {
    if (!this.#log) return false;
    const before = this.#log.bytes;
    this.#log.bytes = fstatSync(this.#log.file).size;
    return this.#log.bytes > before;
  }

  #openNewestLog(): void {
    try {
      const number = logsIn(readdirSync(this.folder)).at(-1) ?? 0;
      const file = openSync(join(this.folder, logName(number)), 'r');
      if (this.#log) closeSync(this.#log.file);
      this.#log = { number, file, bytes: fstatSync(file).size };
    } catch (error) {
      // A compaction has just replaced that log too, or the folder has moved. The next write looks again.
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
}
