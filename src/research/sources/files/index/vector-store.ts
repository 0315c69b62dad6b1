/** One embedder's vectors, by key. They are in files that never change, so several processes can add to them at once. */
import { randomUUID } from 'node:crypto';
import { joinSections, splitSections } from '../../../../search/sections.js';
import type { Pacer } from '../pacer.js';
import type { CacheFolder } from './cache-folder.js';

const VERSION = 'vectors 1';
/** Removing a vector rewrites its file, and a search opens every file. */
const VECTORS_PER_FILE = 1_024;
const MAX_SMALL_FILES = 8;

type Keyed = readonly [key: number, vector: Float32Array];

/** Puts a file's vectors in `into`, and returns their keys. */
function decode(bytes: Uint8Array, into: Map<number, Float32Array>): number[] {
  const [keyBytes, numberBytes] = splitSections(bytes) ?? [];
  if (!keyBytes || !numberBytes) return [];
  const keys = Array.from(new Float64Array(new Uint8Array(keyBytes).buffer));
  const { buffer, byteOffset } = numberBytes;
  const size = numberBytes.length / keys.length;
  const length = size / Float32Array.BYTES_PER_ELEMENT;
  keys.forEach((key, at) => void into.set(key, new Float32Array(buffer, byteOffset + at * size, length)));
  return keys;
}

function encoded(vectors: readonly Keyed[]): Uint8Array {
  const numbers = vectors.map(
    ([, { buffer, byteOffset, byteLength }]) => new Uint8Array(buffer, byteOffset, byteLength),
  );
  return joinSections([Float64Array.from(vectors, ([key]) => key), Buffer.concat(numbers)]);
}

export class VectorStore {
  readonly #vectors = new Map<number, Float32Array>();
  readonly #keysInFile = new Map<string, number[]>();
  #unsaved: number[] = [];

  constructor(readonly folder: CacheFolder) {}

  get(key: number): Float32Array | undefined {
    return this.#vectors.get(key);
  }

  add(key: number, vector: Float32Array): void {
    this.#vectors.set(key, vector);
    this.#unsaved.push(key);
  }

  /** Reads the files that have appeared since the last call. */
  async load(pacer: Pacer): Promise<void> {
    const names = new Set(this.folder.names());
    for (const name of this.#keysInFile.keys()) if (!names.has(name)) this.#keysInFile.delete(name);
    for (const name of names) {
      if (this.#keysInFile.has(name)) continue;
      if (pacer.isDue) await pacer.pause();
      const bytes = this.folder.read(name, VERSION);
      if (bytes) this.#keysInFile.set(name, decode(bytes, this.#vectors));
    }
  }

  /** What cannot be written stays in memory, and the next call tries again. */
  save(): void {
    if (this.#write(this.#unsaved)) this.#unsaved = [];
  }

  /** Also joins small files, and removes damaged ones. */
  async keepOnly(wanted: ReadonlySet<number>, pacer: Pacer): Promise<void> {
    const present = this.folder.names();
    await this.load(pacer);
    for (const name of present) if (!this.#keysInFile.has(name)) this.folder.remove(name);
    for (const key of this.#vectors.keys()) if (!wanted.has(key)) this.#vectors.delete(key);

    const files = [...this.#keysInFile];
    const small = files.filter(([, keys]) => keys.length < VECTORS_PER_FILE);
    const stale = files.filter(([, keys]) => keys.some((key) => !wanted.has(key)));
    const replaced = new Map([...stale, ...(small.length > MAX_SMALL_FILES ? small : [])]);
    if (this.#write([...replaced.values()].flat())) for (const name of replaced.keys()) this.folder.remove(name);
  }

  #write(keys: readonly number[]): boolean {
    const held = [...new Set(keys)].filter((key) => this.#vectors.has(key));
    for (let at = 0; at < held.length; at += VECTORS_PER_FILE) {
      const [name, some] = [randomUUID(), held.slice(at, at + VECTORS_PER_FILE)];
      const bytes = encoded(some.map((key) => [key, this.#vectors.get(key) as Float32Array]));
      if (!this.folder.write(name, VERSION, bytes)) return false;
      this.#keysInFile.set(name, some);
    }
    return true;
  }
}
