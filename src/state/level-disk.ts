/** The disk port over LevelDB, and over `memory-level`. */
import { messageOf, SocietyError } from '../errors.js';
import { DamagedStore } from './damage.js';
import type { Disk, DiskWrite } from './disk.js';
import { isLockedError, locked, reserve, whileLocked } from './leveldb/lock.js';
import { finishReplacing } from './leveldb/replace.js';
import { damagedTableIn, surveyFolder } from './leveldb/survey.js';
import { SyncedMark } from './leveldb/synced-mark.js';

const ENCODINGS = { keyEncoding: 'utf8', valueEncoding: 'view' } as const;
/** Four times LevelDB's default. Keys are hashes, so each full buffer overlaps every table and has them all rewritten. */
const WRITE_BUFFER_BYTES = 16 * 2 ** 20;
/** Sorts after every key with a given prefix, because UTF-8 never uses this byte. */
const PAST_EVERY_KEY = Uint8Array.of(0xff);

/** The part of `abstract-level` that is used. */
interface Database {
  getSync(key: string): Uint8Array | undefined;
  iterator(): AsyncIterable<[string, Uint8Array]>;
  iterator(range: { gte: Buffer; lt: Buffer; keyEncoding: 'buffer' }): { all(): Promise<[unknown, Uint8Array][]> };
  batch(): {
    put(key: string, value: Uint8Array): unknown;
    del(key: string): unknown;
    write(options: { sync: boolean }): Promise<void>;
  };
  /** `memory-level` has no such method, and needs none. */
  compactRange?(start: string, end: string): Promise<void>;
  close(): Promise<void>;
}

class LevelDisk implements Disk {
  #closed: Promise<void> | undefined;
  /** Writes go one at a time, or the mark could count one that is not synced yet. */
  #lastWrite: Promise<void> = Promise.resolve();

  constructor(
    private readonly db: Database,
    private readonly place: string,
    private readonly folder?: { mark: SyncedMark; release(): void },
  ) {}

  get(key: string): Uint8Array | undefined {
    this.#assertOpen();
    try {
      return this.db.getSync(key);
    } catch (cause) {
      throw storageFailure('read', this.place, cause);
    }
  }

  async scan(prefix: string): Promise<[string, Uint8Array][]> {
    this.#assertOpen();
    const gte = Buffer.from(prefix);
    try {
      const entries = await this.db
        .iterator({ gte, lt: Buffer.concat([gte, PAST_EVERY_KEY]), keyEncoding: 'buffer' })
        .all();
      return entries.map(([key, value]) => [String(key), value]);
    } catch (cause) {
      this.#assertOpen();
      throw storageFailure('read', this.place, cause);
    }
  }

  async *entries(): AsyncGenerator<[string, Uint8Array]> {
    this.#assertOpen();
    try {
      yield* this.db.iterator();
    } catch (cause) {
      this.#assertOpen();
      throw storageFailure('read', this.place, cause);
    }
  }

  async write(batch: readonly DiskWrite[]): Promise<void> {
    this.#assertOpen();
    const written = this.#lastWrite.then(() => this.#write(batch));
    this.#lastWrite = written.catch(() => {});
    await written;
  }

  async #write(batch: readonly DiskWrite[]): Promise<void> {
    try {
      // A chained batch is faster than an array, which needs an object for each entry.
      const chained = this.db.batch();
      for (const [key, value] of batch) {
        if (value) chained.put(key, value);
        else chained.del(key);
      }
      await chained.write({ sync: true });
      await this.folder?.mark.advance();
    } catch (cause) {
      throw storageFailure('write to', this.place, cause);
    }
  }

  async compact(prefix: string): Promise<void> {
    this.#assertOpen();
    const end = `${prefix}\uffff`;
    try {
      // LevelDB rewrites a bottom-level file only to merge a newer file into it, and an entry can share that file with
      // its own deletion. So flush the memtable, then write both ends of the range to make a newer file that overlaps
      // it. No record has either key, so this write is safe beside one of the store's.
      await this.db.compactRange?.(prefix, prefix);
      await this.write([prefix, end].map((key) => [key, this.get(key)]));
      await this.db.compactRange?.(prefix, end);
    } catch (cause) {
      this.#assertOpen();
      throw storageFailure('compact', this.place, cause);
    }
  }

  async checkFiles(): Promise<void> {
    this.#assertOpen();
    const fault =
      this.folder &&
      (await damagedTableIn(this.place).catch((cause) => Promise.reject(storageFailure('read', this.place, cause))));
    if (fault) throw new DamagedStore(fault);
  }

  /** Writes that are under way are finished first. */
  close(): Promise<void> {
    this.#closed ??= this.#lastWrite
      .then(() => this.db.close())
      .finally(() => {
        this.folder?.mark.close();
        this.folder?.release();
      });
    return this.#closed;
  }

  #assertOpen(): void {
    if (this.#closed) throw new SocietyError('closed', 'The store is closed.');
  }
}

function storageFailure(verb: string, place: string, cause: unknown): SocietyError {
  if (cause instanceof DamagedStore) return cause;
  if ((cause as { code?: string }).code === 'LEVEL_CORRUPTION')
    return new DamagedStore(`LevelDB cannot read ${place} (${messageOf(cause)})`, undefined, { cause });
  const message = `Cannot ${verb} the store in ${place} (${messageOf(cause)}). Check the disk's space and permissions.`;
  return new SocietyError('storage_failed', message, { cause });
}

/** A folder that another process is writing to can look damaged, so a fault counts only if it is seen under the lock. */
async function refuseIfDamaged(path: string): Promise<void> {
  if ((await surveyFolder(path)).faults.length === 0) return;
  const [fault] = (await whileLocked(path, () => surveyFolder(path))).faults;
  if (fault) throw new DamagedStore(fault, `Run "society-node recover --alone" to rebuild ${path}.`);
}

/** Throws `DamagedStore`, and changes nothing, if the folder's files are not as LevelDB left them. */
export async function openLevelDisk(path: string): Promise<Disk> {
  const { Level } = await import('level');
  let release: (() => void) | undefined;
  let db: InstanceType<typeof Level<string, Uint8Array>> | undefined;
  try {
    finishReplacing(path);
    release = await reserve(path);
    await refuseIfDamaged(path);
    db = new Level<string, Uint8Array>(path, { ...ENCODINGS, writeBufferSize: WRITE_BUFFER_BYTES });
    await db.open();
    return new LevelDisk(db, path, { mark: new SyncedMark(path), release });
  } catch (error) {
    await db?.close();
    release?.();
    if (error instanceof SocietyError) throw error;
    throw isLockedError(error) ? locked(path) : storageFailure('open', path, (error as Error).cause ?? error);
  }
}

export async function openMemoryDisk(): Promise<Disk> {
  const { MemoryLevel } = await import('memory-level');
  const db = new MemoryLevel<string, Uint8Array>(ENCODINGS);
  await db.open();
  return new LevelDisk(db, 'memory');
}
