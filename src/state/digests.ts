import { type Hash, hashOf } from '../protocol/codec.js';
import type { LogId } from '../protocol/ids.js';
import { BUCKETS } from '../protocol/messages.js';
import type { Table } from './store.js';

export const bucketName = (bucket: number): string => bucket.toString(16).padStart(2, '0');
export const bucketOf = (log: LogId): number => Number.parseInt(log.slice(-32, -30), 16);

const BITS = 128;
const numberOf = (hex: string | undefined): bigint => (hex ? BigInt(`0x${hex.slice(0, BITS / 4)}`) : 0n);

/** For each bucket of logs, the sum of their heads' hashes. A sum can be kept current without reading the others. */
export class Digests {
  readonly buckets: string[];
  #root: Hash | undefined;

  constructor(private readonly table: Table<string>) {
    this.buckets = Array.from({ length: BUCKETS }, (_, bucket) => table.get(bucketName(bucket)) ?? '');
  }

  get root(): Hash {
    this.#root ??= hashOf(this.buckets.join());
    return this.#root;
  }

  move(log: LogId, from: Hash | undefined, to: Hash | undefined): void {
    const bucket = bucketOf(log);
    const sum = BigInt.asUintN(BITS, numberOf(this.buckets[bucket]) - numberOf(from) + numberOf(to));
    const digest = sum === 0n ? '' : sum.toString(16);
    this.buckets[bucket] = digest;
    this.table.put(bucketName(bucket), digest);
    this.#root = undefined;
  }
}
