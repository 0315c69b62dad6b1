import { count } from '../counts.js';
import { messageOf, SocietyError } from '../errors.js';
import { decodeTrusted, encode } from '../protocol/codec.js';
import { checked, FORMAT_KEY, withChecksum } from './checksum.js';
import { DamagedStore, recordNamed } from './damage.js';
import type { Disk, DiskWrite } from './disk.js';

export const FORMAT_VERSION = 2;

export interface StoreHooks {
  /** There are writes that nobody is waiting for. The owner should `flush` before long. */
  dirtied(): void;
  /** A batch could not be written, or a read met damage or threw what no disk should. Nothing may build on that. */
  failed(error: SocietyError): void;
}

/** Bytes, a record that is made and encoded only if it is still there when its batch is written, or nothing to delete. */
type Entry = Uint8Array | (() => unknown) | undefined;

const bytesOf = (entry: Entry): Uint8Array | undefined => (typeof entry === 'function' ? encode(entry()) : entry);

function writeOf([key, entry]: [string, Entry]): DiskWrite {
  const bytes = bytesOf(entry);
  return [key, bytes && withChecksum(key, bytes)];
}

/** Records of one kind under one key prefix, as DAG-CBOR. One that has been put or got must not be changed. */
export class Table<Value> {
  constructor(
    private readonly store: Store,
    private readonly prefix: string,
  ) {}

  get(key: string): Value | undefined {
    const entry = this.store.entry(this.prefix + key);
    return entry && (typeof entry === 'function' ? (entry() as Value) : decodeTrusted<Value>(entry));
  }

  /** For a record that another one promises, so that its absence is damage. */
  require(key: string): Value {
    return this.get(key) ?? this.store.missing(this.prefix + key);
  }

  put(key: string, value: Value): void {
    this.putLatest(key, () => value);
  }

  /** For a record that changes many times in a batch. Call it at every change, so that the record is in that batch. */
  putLatest(key: string, latest: () => Value): void {
    this.store.put(this.prefix + key, latest);
  }

  delete(key: string): void {
    this.store.put(this.prefix + key, undefined);
  }

  async entries(prefix = ''): Promise<[key: string, value: Value][]> {
    const entries = await this.store.scan(this.prefix + prefix);
    return entries.map(([key, bytes]) => [key.slice(this.prefix.length), decodeTrusted<Value>(bytes)]);
  }
}

/**
 * Group commit over a disk. Writes are readable at once and reach the disk in order, and those made in one
 * synchronous run of code land in one atomic batch.
 */
export class Store {
  #pending = new Map<string, Entry>();
  #writing = new Map<string, Entry>();
  #lastBatch: Promise<void> = Promise.resolve();
  #isBatchQueued = false;
  #abandoned: SocietyError | undefined;

  /** The disk must be empty or in the present format, as `migrateStore` leaves it. */
  constructor(
    private readonly disk: Disk,
    private readonly hooks: StoreHooks,
  ) {
    if (!disk.get(FORMAT_KEY)) this.#pending.set(FORMAT_KEY, Buffer.from(String(FORMAT_VERSION)));
  }

  table<Value>(...path: string[]): Table<Value> {
    return new Table(this, `${path.join('/')}/`);
  }

  get(key: string): Uint8Array | undefined {
    return bytesOf(this.entry(key));
  }

  entry(key: string): Entry {
    if (this.#pending.has(key)) return this.#pending.get(key);
    if (this.#writing.has(key)) return this.#writing.get(key);
    try {
      const stored = this.disk.get(key);
      return stored && checked(key, stored);
    } catch (cause) {
      // It has a code, so that whoever was reading a peer's commit does not blame the commit.
      if (cause instanceof SocietyError) this.rethrow(cause);
      const error = new SocietyError('storage_failed', `Could not read the store (${messageOf(cause)}).`, { cause });
      this.hooks.failed(error);
      throw error;
    }
  }

  /** Throws the error again, and tells the owner first if it is damage. */
  rethrow(error: unknown): never {
    if (error instanceof DamagedStore) this.hooks.failed(error);
    throw error;
  }

  missing(key: string): never {
    this.rethrow(new DamagedStore(`${recordNamed(key)} is missing`));
  }

  put(key: string, value: Entry): void {
    if (this.#pending.size === 0) this.hooks.dirtied();
    this.#pending.set(key, value);
  }

  async scan(prefix: string): Promise<[string, Uint8Array][]> {
    await this.flush();
    try {
      return (await this.disk.scan(prefix)).map(([key, stored]) => [key, checked(key, stored)]);
    } catch (error) {
      this.rethrow(error);
    }
  }

  /** Every record at one moment, checked, and as the disk holds it: with its checksum. */
  async *entries(): AsyncGenerator<[key: string, stored: Uint8Array]> {
    await this.flush();
    try {
      for await (const entry of this.disk.entries()) {
        checked(...entry);
        yield entry;
      }
    } catch (error) {
      this.rethrow(error);
    }
  }

  async checkFiles(): Promise<void> {
    await this.disk.checkFiles?.().catch((error: unknown) => this.rethrow(error));
  }

  async compact(prefix: string): Promise<void> {
    await this.flush();
    await this.disk.compact(prefix);
  }

  /** Resolves once every write so far would survive a power cut. */
  flush(): Promise<void> {
    if (this.#pending.size > 0 && !this.#isBatchQueued) {
      this.#isBatchQueued = true;
      this.#lastBatch = this.#lastBatch.then(() => this.#writeBatch());
    }
    return this.#lastBatch;
  }

  /** Writes nothing more, as if the process had died. What is pending may be half of a change that a bug cut short. */
  abandon(reason: SocietyError): void {
    this.#abandoned ??= reason;
  }

  async #writeBatch(): Promise<void> {
    if (this.#abandoned) throw this.#abandoned;
    this.#isBatchQueued = false;
    this.#writing = this.#pending;
    this.#pending = new Map();
    count('syncs');
    count('keys', this.#writing.size);
    try {
      await this.disk.write(Array.from(this.#writing, writeOf));
      this.#writing = new Map();
    } catch (cause) {
      const message = `Could not write to the store (${messageOf(cause)}). Free some space or mend the disk, then start again.`;
      const error = cause instanceof DamagedStore ? cause : new SocietyError('storage_failed', message, { cause });
      this.hooks.failed(error);
      throw error;
    }
  }
}
