/** Files that callers have sent, and that no result has named yet. Each is checked for secrets, hashed and synced. */
import { isUtf8 } from 'node:buffer';
import { SocietyError } from '../../errors.js';
import { lackOfSpace, requireFileWithinLimit, tooManyEntries } from '../../files/limits.js';
import { asBuffer, ByteReader, type FileStream, type Uploaded } from '../../files/streams.js';
import { chunkCountOf, type FileRef } from '../../protocol/content.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { encodeManifest, type FolderEntry, hashOfChunk, sizeOfEntries, spanOfChunk } from '../../protocol/manifest.js';
import { MAX_ENCODED_SECRET_CHARS, type Secrets } from '../../secrets/secrets.js';
import type { FileStore } from '../ports/file-store.js';
import type { Clock, Entropy } from '../ports/index.js';
import { randomHex } from './random.js';

const FOLDER = 'uploads';
const KEPT_MS = 3_600_000;
const BYTES_BETWEEN_SPACE_CHECKS = 64 * 2 ** 20;

export const manifestNameOf = (name: string): string => `${name}.manifest`;

export interface Upload {
  /** In the file store. It is gone from there once a room has taken it. */
  readonly name: string;
  readonly ref: FileRef;
  readonly manifestBytes: number;
  isTaken: boolean;
}

export class Uploads {
  readonly #uploads = new Map<string, Upload>();

  constructor(
    private readonly store: FileStore,
    private readonly clock: Clock,
    private readonly entropy: Entropy,
    private readonly secrets: Secrets,
  ) {}

  /** Removes what an earlier run left. */
  async clear(): Promise<void> {
    for (const name of await this.store.list(FOLDER)) this.store.remove(`${FOLDER}/${name}`);
  }

  get(id: string): Upload | undefined {
    return this.#uploads.get(id);
  }

  async add(file: FileStream, label: string, signal: AbortSignal): Promise<Uploaded> {
    const { store } = this;
    const id = randomHex(this.entropy, 16);
    const name = `${FOLDER}/${id}`;
    const reader = new ByteReader(file.bytes);
    const discard = (): void => {
      this.#uploads.delete(id);
      for (const one of [name, manifestNameOf(name)]) store.remove(one);
    };
    try {
      const entries = file.entries && (await this.#copyFolder(name, reader, file.entries, label, signal));
      const size = entries ? sizeOfEntries(entries) : await this.#copy(name, reader, { at: 0, label }, signal);
      const hashes: Uint8Array[] = [];
      for (let index = 0; index < chunkCountOf(size); index++) {
        signal.throwIfAborted();
        const span = spanOfChunk({ size }, index);
        const chunk = await store.read(name, ...span);
        if (chunk.length < span[1]) throw new SocietyError('storage_failed', `${label} could not be read back.`);
        hashes.push(hashOfChunk(chunk));
      }
      const { cid, bytes } = encodeManifest({ ...file, entries, size, chunks: Buffer.concat(hashes) });
      if (bytes.length > LIMITS.manifestBytes) throw tooManyEntries(label);
      await store.write(manifestNameOf(name), 0, bytes);
      await Promise.all([store.sync(name, size), store.sync(manifestNameOf(name), bytes.length)]);
      signal.throwIfAborted();
      const ref = { cid, size, kind: entries ? ('folder' as const) : ('file' as const) };
      this.#uploads.set(id, { name, ref, manifestBytes: bytes.length, isTaken: false });
      this.clock.after(KEPT_MS, discard);
      return { upload: id, cid, size };
    } catch (error) {
      discard();
      throw error;
    } finally {
      await reader.close();
    }
  }

  async #copyFolder(
    name: string,
    reader: ByteReader,
    entries: readonly FolderEntry[],
    label: string,
    signal: AbortSignal,
  ): Promise<FolderEntry[]> {
    requireFileWithinLimit(label, sizeOfEntries(entries));
    const copied: FolderEntry[] = [];
    let at = 0;
    for (const entry of entries) {
      const { path, size: length } = entry;
      if (this.secrets.occurIn(path))
        throw new SocietyError('invalid_input', `A name in ${label} holds a secret. Rename it.`);
      const size = length && (await this.#copy(name, reader, { at, length, label: `${label}/${path}` }, signal));
      copied.push({ ...entry, size });
      at += size ?? 0;
    }
    if (!(await reader.hasEnded()))
      throw new SocietyError('invalid_input', `${label} has more bytes than its entries list.`);
    return copied;
  }

  /** Copies one file to the place `at`, and returns its length there, which masking may have changed. */
  async #copy(
    name: string,
    reader: ByteReader,
    { at, length = Number.POSITIVE_INFINITY, label }: { at: number; length?: number; label: string },
    signal: AbortSignal,
  ): Promise<number> {
    let [copied, hasSecret] = [0, false];
    /** The end of what came before, since a secret may lie across two chunks. */
    let tail: Uint8Array = new Uint8Array();
    while (copied < length && !(await reader.hasEnded())) {
      signal.throwIfAborted();
      const chunk = await reader.read(Math.min(length - copied, LIMITS.blobChunkBytes));
      const [start, end] = [at + copied, at + copied + chunk.length];
      requireFileWithinLimit(label, end);
      if (Math.ceil(start / BYTES_BETWEEN_SPACE_CHECKS) < Math.ceil(end / BYTES_BETWEEN_SPACE_CHECKS)) {
        const lack = lackOfSpace(await this.store.freeBytes(), chunk.length);
        if (lack) throw lack;
      }
      hasSecret ||= this.secrets.occurInBytes(Buffer.concat([tail, chunk]));
      tail = chunk.subarray(-MAX_ENCODED_SECRET_CHARS);
      copied += chunk.length;
      if (hasSecret && copied > LIMITS.contentBytes) throw unmaskable(label);
      await this.store.write(name, start, chunk);
    }
    if (copied < length && Number.isFinite(length))
      throw new SocietyError('invalid_input', `${label} has fewer bytes than its entry lists.`);
    return hasSecret ? this.#mask(name, at, copied, label) : copied;
  }

  async #mask(name: string, at: number, length: number, label: string): Promise<number> {
    const bytes = asBuffer(await this.store.read(name, at, length));
    if (bytes.length < length || !isUtf8(bytes) || bytes.includes(0)) throw unmaskable(label);
    const masked = Buffer.from(this.secrets.mask(bytes.toString()));
    if (this.secrets.occurInBytes(masked)) throw unmaskable(label);
    requireFileWithinLimit(label, at + masked.length);
    await this.store.write(name, at, masked);
    return masked.length;
  }
}

/** A mask would break a binary file's offsets and checksums. */
function unmaskable(label: string): SocietyError {
  const where = `UTF-8 text of up to ${formatBytes(LIMITS.contentBytes)}`;
  return new SocietyError(
    'invalid_input',
    `${label} holds a secret, which can be masked only in ${where}. Take it out.`,
  );
}
