/** A file or a folder on its way between a caller and a node. */
import { isUtf8 } from 'node:buffer';
import type { Listing } from '../protocol/manifest.js';

export interface FileStream extends Listing {
  /** For a folder, the bytes of its files one after another. */
  readonly bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface Uploaded {
  /** What a result names, to have it as an artifact. */
  readonly upload: string;
  readonly cid: string;
  readonly size: number;
}

/** How files get into a node and out of it. No path crosses this interface. */
export interface Files {
  /** `label` names the file in errors. */
  upload(file: FileStream, options: { label: string; signal?: AbortSignal }): Promise<Uploaded>;
  /** Resolves once the node has all of it. */
  download(cid: string, options: { signal?: AbortSignal }): Promise<FileStream & { readonly size: number }>;
}

/** Control characters other than those of lines, pages and colours mark binary data that happens to be valid UTF-8. */
export function isText(bytes: Uint8Array): boolean {
  return isUtf8(bytes) && !bytes.some((byte) => byte < 7 || (byte > 13 && byte < 32 && byte !== 27));
}

export const asBuffer = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Reads a stream in parts whose lengths need not match those of its chunks. */
export class ByteReader {
  readonly #chunks: AsyncIterator<Uint8Array> | Iterator<Uint8Array>;
  #unread: Uint8Array = new Uint8Array();

  constructor(bytes: FileStream['bytes']) {
    this.#chunks = Symbol.asyncIterator in bytes ? bytes[Symbol.asyncIterator]() : bytes[Symbol.iterator]();
  }

  /** The next `length` bytes, or fewer if the stream ends. */
  async *take(length = Number.POSITIVE_INFINITY): AsyncGenerator<Uint8Array> {
    for (let left = length; left > 0 && !(await this.hasEnded()); ) {
      const part = this.#advance(left);
      left -= part.length;
      yield part;
    }
  }

  /** All that is left. Ending it early closes the source, even if nothing has been read. */
  rest(): AsyncIterableIterator<Uint8Array> {
    const parts = this.take();
    const rest: AsyncIterableIterator<Uint8Array> = {
      [Symbol.asyncIterator]: () => rest,
      next: () => parts.next(),
      return: () => this.close().then(() => parts.return(undefined)),
    };
    return rest;
  }

  /** As `take`, in one piece. */
  async read(length: number): Promise<Buffer> {
    const parts: Uint8Array[] = [];
    for await (const part of this.take(length)) parts.push(part);
    return parts.length === 1 ? asBuffer(parts[0] as Uint8Array) : Buffer.concat(parts);
  }

  /** Up to the next line feed. Undefined if none comes within about `maxBytes`. */
  async line(maxBytes: number): Promise<Buffer | undefined> {
    const parts: Uint8Array[] = [];
    for (let length = 0; length <= maxBytes && !(await this.hasEnded()); ) {
      const end = this.#unread.indexOf(0x0a);
      const part = this.#advance(end < 0 ? this.#unread.length : end + 1);
      parts.push(part);
      length += part.length;
      if (end >= 0) return Buffer.concat(parts);
    }
    return undefined;
  }

  async hasEnded(): Promise<boolean> {
    while (this.#unread.length === 0) {
      const { done, value } = await this.#chunks.next();
      if (done) return true;
      this.#unread = value;
    }
    return false;
  }

  /** Lets the source close what it has open. */
  async close(): Promise<void> {
    await this.#chunks.return?.();
  }

  #advance(length: number): Uint8Array {
    const part = this.#unread.subarray(0, length);
    this.#unread = this.#unread.subarray(part.length);
    return part;
  }
}

/** Bytes in memory that may be a folder or a program. They can stand as an artifact's `content`. */
export class HeldFile extends Uint8Array {
  listing: Listing = {};

  static holding(bytes: Uint8Array, listing: Listing): HeldFile {
    return Object.assign(new HeldFile(bytes), { listing });
  }
}
