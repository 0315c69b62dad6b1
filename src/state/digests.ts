import { type Hash, hashOf } from '../protocol/codec.js';
import type { LogId } from '../protocol/ids.js';
import { BUCKETS } from '../protocol/messages.js';
import type { Table } from './store.js';

export const bucketName = (bucket: number): string => bucket.toString(16).padStart(2, '0');
export const bucketOf = (log: LogId): number => Number.parseInt(log.slice(-32, -30), 16);

const BITS = 128;
const numberOf = (hex: string | undefined): bigint => (hex ? BigInt(`0x${hex.slice(0, BITS / 4)}`) : 0n);

/** A busy batch changes most buckets, and a key costs more to write than a kilobyte does. */
const BUCKETS_PER_RECORD = 32;
const recordKey = (first: number): string => `from-${bucketName(first)}`;

/** For each bucket of logs, the sum of their heads' hashes. A sum can be kept current without reading the others. */
export class Digests {
  readonly buckets: string[] = [];
  #root: Hash | undefined;

  constructor(private readonly table: Table<string>) {
    for (let first = 0; first < BUCKETS; first += BUCKETS_PER_RECORD) {
      const digests = table.get(recordKey(first))?.split(',');
      // Release 0.1.0 stored a record for each bucket.
      for (let at = 0; at < BUCKETS_PER_RECORD; at++)
        this.buckets.push(digests?.[at] ?? table.get(bucketName(first + at)) ?? '');
    }
  }

  get root(): Hash {
    this.#root ??= hashOf(this.buckets.join());
    return this.#root;
  }

  move(log: LogId, from: Hash | undefined, to: Hash | undefined): void {
    const bucket = bucketOf(log);
    const sum = BigInt.asUintN(BITS, numberOf(this.buckets[bucket]) - numberOf(from) + numberOf(to));
    this.buckets[bucket] = sum === 0n ? '' : sum.toString(16);
    const first = bucket - (bucket % BUCKETS_PER_RECORD);
    this.table.putLatest(recordKey(first), () => this.buckets.slice(first, first + BUCKETS_PER_RECORD).join());
    this.#root = undefined;
  }
}
