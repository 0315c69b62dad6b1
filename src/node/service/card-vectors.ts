/**
 * One embedder's vectors for a room's cards. A card's ID hashes its text, so a vector never goes stale, and the file
 * only grows. Each record has its own checksum: one that a crash cut short, or that is damaged, is computed again.
 */

import { hashOfParts } from '../../protocol/codec.js';
import { ifWhole, withChecksum } from '../../state/checksum.js';
import type { FileStore } from '../ports/file-store.js';
import type { Room } from '../room.js';
import { searchFolderOf } from './card-indexes.js';

const VECTORS_FILE = 'vectors-';
const ID_PREFIX = 'card_';
const ID_BYTES = 16;
const CHECKSUM_BYTES = 4;
const RECORDS_PER_READ = 1_024;

export class CardVectors {
  readonly #vectors = new Map<string, Float32Array>();
  readonly #folder: string;
  readonly #file: string;
  readonly #recordBytes: number;
  #end = 0;

  /** A server can put a model of another size behind the same name, so both name the file. */
  constructor(
    private readonly files: FileStore,
    room: Room,
    embedder: string,
    readonly dimensions: number,
  ) {
    this.#folder = searchFolderOf(room);
    this.#file = `${this.#folder}/${VECTORS_FILE}${hashOfParts(embedder, dimensions).slice(0, 32)}`;
    this.#recordBytes = ID_BYTES + dimensions * Float32Array.BYTES_PER_ELEMENT + CHECKSUM_BYTES;
  }

  get(id: string): Float32Array | undefined {
    return this.#vectors.get(id);
  }

  /** Also removes the files of other embedders, since a node uses one at a time. */
  async load(): Promise<void> {
    for (const name of await this.files.list(this.#folder)) {
      const file = `${this.#folder}/${name}`;
      if (name.startsWith(VECTORS_FILE) && file !== this.#file) this.files.remove(file);
    }
    const wanted = RECORDS_PER_READ * this.#recordBytes;
    for (let isFull = true; isFull; ) {
      const bytes = await this.files.read(this.#file, this.#end, wanted);
      // Copied, since floats must start on a multiple of four bytes.
      this.#take(new Uint8Array(bytes).buffer);
      isFull = bytes.length === wanted;
    }
  }

  /** They are used from now on, even if writing them fails. */
  async add(entries: readonly (readonly [id: string, vector: Float32Array])[]): Promise<void> {
    const records = entries.map(([id, vector]) => {
      this.#vectors.set(id, vector);
      const floats = new Uint8Array(vector.buffer, vector.byteOffset, vector.byteLength);
      return withChecksum(this.#file, Buffer.concat([Buffer.from(id.slice(ID_PREFIX.length), 'hex'), floats]));
    });
    await this.files.write(this.#file, this.#end, Buffer.concat(records));
    this.#end += records.length * this.#recordBytes;
  }

  #take(buffer: ArrayBuffer): void {
    for (let at = 0; at + this.#recordBytes <= buffer.byteLength; at += this.#recordBytes) {
      this.#end += this.#recordBytes;
      if (!ifWhole(this.#file, new Uint8Array(buffer, at, this.#recordBytes))) continue;
      const id = ID_PREFIX + Buffer.from(buffer, at, ID_BYTES).toString('hex');
      this.#vectors.set(id, new Float32Array(buffer, at + ID_BYTES, this.dimensions));
    }
  }
}
