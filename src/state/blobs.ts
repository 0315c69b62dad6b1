import { SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import { type BlobRef, blobRefOf, type Content, chunkCountOf, isFileCid } from '../protocol/content.js';
import { formatBytes, LIMITS } from '../protocol/limits.js';
import type { Store, Table } from './store.js';

/** A blob that a commit refers to and this node has not needed yet. */
export interface Mention extends BlobRef {
  readonly holder: Did;
}

/** A file artifact, whose bytes are in the file store. */
export interface FileRecord {
  readonly size: number;
  readonly manifestBytes: number;
  /** Whether all of it is on the disk, as far as is known. */
  readonly isWhole: boolean;
  /** Whether this node made it. */
  readonly isOwn: boolean;
}

export function requireWithinLimit(what: string, bytes: number): void {
  if (bytes <= LIMITS.contentBytes) return;
  const limit = formatBytes(LIMITS.contentBytes);
  throw new SocietyError(
    'too_large',
    `${what} is ${bytes} bytes, over the limit of ${limit}. Split it, or give a link to it.`,
  );
}

/** One room's blobs. Each room has its own, so that no member can fetch what only another room refers to. */
export class Blobs {
  /** While pruning looks for blobs that nothing names, this collects those that the node reads or relies on. */
  used: Set<string> | undefined;
  readonly #sizes: Table<number>;
  readonly #mentions: Table<Mention>;
  readonly #files: Table<FileRecord>;

  constructor(
    private readonly store: Store,
    private readonly tag: string,
  ) {
    this.#sizes = store.table(tag, 'blobs');
    this.#mentions = store.table(tag, 'mentions');
    this.#files = store.table(tag, 'files');
  }

  has({ cid, size }: BlobRef): boolean {
    this.used?.add(cid);
    if (!isFileCid(cid)) return this.#sizes.get(cid) === size;
    const file = this.#files.get(cid);
    return file?.size === size && file.isWhole;
  }

  fileOf(cid: string): FileRecord | undefined {
    this.used?.add(cid);
    return isFileCid(cid) ? this.#files.get(cid) : undefined;
  }

  putFile(cid: string, file: FileRecord): void {
    this.used?.add(cid);
    this.#files.put(cid, file);
  }

  /** `ref` is for a caller that has checked the bytes against it. */
  put(bytes: Uint8Array, ref: BlobRef = blobRefOf(bytes)): BlobRef {
    if (this.has(ref)) return ref;
    for (let index = 0; index < chunkCountOf(bytes.length); index++) {
      const start = index * LIMITS.blobChunkBytes;
      this.store.put(this.#chunkKey(ref.cid, index), bytes.subarray(start, start + LIMITS.blobChunkBytes));
    }
    this.#sizes.put(ref.cid, ref.size);
    return ref;
  }

  chunk(cid: string, index: number): Uint8Array | undefined {
    return this.store.get(this.#chunkKey(cid, index));
  }

  get(cid: string): Buffer | undefined {
    this.used?.add(cid);
    const size = this.#sizes.get(cid);
    if (size === undefined) return undefined;
    return Buffer.concat(
      Array.from(
        { length: chunkCountOf(size) },
        (_, index) => this.chunk(cid, index) ?? this.store.missing(this.#chunkKey(cid, index)),
      ),
    );
  }

  require(cid: string): Buffer {
    const bytes = this.get(cid);
    if (!bytes) throw new SocietyError('unavailable', `The blob ${cid} is not on this node.`);
    return bytes;
  }

  putText(text: string): Content {
    return Buffer.byteLength(text) <= LIMITS.inlineTextBytes ? text.toWellFormed() : this.put(Buffer.from(text));
  }

  text(content: Content): string {
    return typeof content === 'string' ? content : this.require(content.cid).toString();
  }

  mention({ cid, size, holder }: Mention): void {
    this.used?.add(cid);
    if (!this.#mentions.get(cid)) this.#mentions.put(cid, { cid, size, holder });
  }

  mentionOf(cid: string): Mention | undefined {
    return this.#mentions.get(cid);
  }

  /** Returns its size, if it was here. A file's bytes are the caller's to remove. */
  delete(cid: string): number | undefined {
    const size = this.#sizes.get(cid);
    for (let index = 0; index < chunkCountOf(size ?? 0); index++) this.store.put(this.#chunkKey(cid, index), undefined);
    this.#sizes.delete(cid);
    this.#mentions.delete(cid);
    const file = isFileCid(cid) ? this.#files.get(cid) : undefined;
    if (file) this.#files.delete(cid);
    return file ? file.size + file.manifestBytes : size;
  }

  #chunkKey(cid: string, index: number): string {
    return `${this.tag}/chunks/${cid}/${index}`;
  }
}
