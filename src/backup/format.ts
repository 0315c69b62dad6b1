/**
 * The backup file: a line that names the format, then entries, then the SHA-256 of all that comes before. An entry is
 * a byte for its type, the lengths of its name and of its content as four bytes each, the name and the content.
 */
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { didSchema } from '../identity/did.js';
import { timeSchema } from '../protocol/commit.js';
import { LIMITS } from '../protocol/limits.js';

const MAGIC = 'society-node backup ';
const VERSION = '1\n';
const PREFIX_BYTES = 9;
const CHECKSUM_BYTES = 32;
const MAX_ENTRY_BYTES = 4 * LIMITS.contentBytes;
const CHUNK_BYTES = 256 * 1024;

/**
 * In the order of their type bytes. A `home` names the folder that the files and records after it belong to. Each
 * `piece` is the next part of a file in its file store, and each `trigger` a record of its trigger store.
 */
const TYPES = ['end', 'header', 'home', 'file', 'record', 'failure', 'piece', 'trigger'] as const;

export interface Entry {
  readonly type: (typeof TYPES)[number];
  readonly name: string;
  readonly content: Uint8Array;
}

const headerSchema = z.object({ did: didSchema, createdAt: timeSchema, leftOut: z.array(z.string()) });
export type BackupHeader = z.infer<typeof headerSchema>;

export const startsLikeBackup = (content: Buffer): boolean => content.toString('latin1', 0, MAGIC.length) === MAGIC;

export const entry = (type: Entry['type'], name = '', content: Uint8Array = new Uint8Array()): Entry => ({
  type,
  name,
  content,
});

function partsOf({ type, name, content }: Entry): Uint8Array[] {
  const [prefix, nameBytes] = [Buffer.alloc(PREFIX_BYTES), Buffer.from(name)];
  prefix.writeUInt8(TYPES.indexOf(type));
  prefix.writeUInt32BE(nameBytes.length, 1);
  prefix.writeUInt32BE(content.length, 5);
  return [prefix, nameBytes, content];
}

/** A response cannot change its status half-way, so a failure to read the home travels as the last entry. */
async function* ended(header: BackupHeader, entries: AsyncIterable<Entry>): AsyncGenerator<Entry> {
  yield entry('header', JSON.stringify(header));
  try {
    yield* entries;
    yield entry('end');
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    yield entry('failure', error.message);
  }
}

export async function* encodeBackup(header: BackupHeader, entries: AsyncIterable<Entry>): AsyncGenerator<Uint8Array> {
  const checksum = createHash('sha256');
  let parts: Uint8Array[] = [Buffer.from(MAGIC + VERSION)];
  let bytes = 0;
  function takeChunk(): Uint8Array {
    const chunk = Buffer.concat(parts);
    [parts, bytes] = [[], 0];
    checksum.update(chunk);
    return chunk;
  }
  for await (const one of ended(header, entries)) {
    parts.push(...partsOf(one));
    bytes += PREFIX_BYTES + one.name.length + one.content.length;
    if (bytes >= CHUNK_BYTES) yield takeChunk();
  }
  yield takeChunk();
  yield checksum.digest();
}

/** Reads a backup from its chunks: first the header, then the entries. */
export class BackupReader {
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #checksum = createHash('sha256');
  #unread = Buffer.alloc(0);

  constructor(
    chunks: AsyncIterable<Uint8Array>,
    /** What to call the backup in an error. */
    private readonly source: string,
  ) {
    this.#chunks = chunks[Symbol.asyncIterator]();
  }

  async header(): Promise<BackupHeader> {
    if (!(await this.#has(MAGIC.length)) || String(await this.#take(MAGIC.length)) !== MAGIC)
      throw new SocietyError('invalid_input', `${this.source} is not a file that society-node backup has written.`);
    if (String(await this.#take(VERSION.length)) !== VERSION) {
      const message = `${this.source} is in a newer format than this release reads, or is damaged. Upgrade society-node.`;
      throw new SocietyError('unsupported_format', message);
    }
    const { name } = await this.#next();
    try {
      return headerSchema.parse(JSON.parse(name));
    } catch {
      throw this.damaged();
    }
  }

  /** Nothing that it yields can be trusted until it has ended without an error. */
  async *entries(): AsyncGenerator<Entry> {
    let last = await this.#next();
    for (; last.type !== 'end' && last.type !== 'failure'; last = await this.#next()) yield last;
    const expected = this.#checksum.copy().digest();
    if (!expected.equals(await this.#take(CHECKSUM_BYTES)) || (await this.#has(1))) throw this.damaged();
    if (last.type === 'failure') throw new SocietyError('storage_failed', `No backup was made. ${last.name}`);
  }

  damaged(fault = 'is damaged'): SocietyError {
    return new SocietyError('invalid_input', `${this.source} ${fault}, so nothing was changed. Use another backup.`);
  }

  async #next(): Promise<Entry> {
    const prefix = await this.#take(PREFIX_BYTES);
    const [type, nameBytes, bytes] = [TYPES[prefix.readUInt8()], prefix.readUInt32BE(1), prefix.readUInt32BE(5)];
    if (!type || nameBytes + bytes > MAX_ENTRY_BYTES) throw this.damaged();
    const body = await this.#take(nameBytes + bytes);
    return entry(type, body.toString('utf8', 0, nameBytes), body.subarray(nameBytes));
  }

  async #take(bytes: number): Promise<Buffer> {
    if (!(await this.#has(bytes))) throw this.damaged('is cut short or damaged');
    const taken = this.#unread.subarray(0, bytes);
    this.#unread = this.#unread.subarray(bytes);
    this.#checksum.update(taken);
    return taken;
  }

  async #has(bytes: number): Promise<boolean> {
    const parts: Uint8Array[] = [this.#unread];
    let length = this.#unread.length;
    while (length < bytes) {
      const { done, value } = await this.#chunks.next();
      if (done) break;
      parts.push(value);
      length += value.length;
    }
    if (parts.length > 1) this.#unread = Buffer.concat(parts);
    return length >= bytes;
  }
}
