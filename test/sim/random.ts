import { type Cipher, createCipheriv, createHash } from 'node:crypto';
import type { Entropy } from '../../src/node/ports/index.js';

const POOL_BYTES = 4096;

/** Both ends are included. */
export type Range = readonly [min: number, max: number];

/** A keystream. Each user forks its own, so that a draw in one place does not shift the draws in another. */
export class Random implements Entropy {
  readonly #keystream: Cipher;
  #pool = Buffer.alloc(0);
  #used = 0;

  constructor(private readonly seed: string) {
    this.#keystream = createCipheriv('aes-256-ctr', createHash('sha256').update(seed).digest(), Buffer.alloc(16));
  }

  fork(label: string): Random {
    return new Random(`${this.seed}/${label}`);
  }

  bytes(length: number): Uint8Array {
    const start = this.#take(length);
    return new Uint8Array(this.#pool.subarray(start, start + length));
  }

  /** From 0 up to, but not including, 1. */
  fraction(): number {
    const start = this.#take(4);
    return this.#pool.readUInt32LE(start) / 2 ** 32;
  }

  between([min, max]: Range): number {
    return min + Math.floor(this.fraction() * (max - min + 1));
  }

  chance(probability: number): boolean {
    return probability > 0 && this.fraction() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    const item = items[this.between([0, items.length - 1])];
    if (item === undefined) throw new Error('There is nothing to pick from.');
    return item;
  }

  #take(length: number): number {
    if (this.#used + length > this.#pool.length) {
      this.#pool = this.#keystream.update(Buffer.alloc(Math.max(length, POOL_BYTES)));
      this.#used = 0;
    }
    this.#used += length;
    return this.#used - length;
  }
}
