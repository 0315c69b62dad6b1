/**
 * The buckets in which a neighbour has nothing more to give, though its digest differs from ours. That lasts for good
 * when one of the two pruned a log before the other had it, and must not cost a list of heads in every round.
 */
import { hashOf } from '../../protocol/codec.js';

export class SyncedBuckets {
  readonly #digests = new Map<number, string>();
  /** The neighbour's root, while it has nothing to give in any bucket. */
  root: string | undefined;

  has(bucket: number, digest: string): boolean {
    return this.#digests.get(bucket) === digest;
  }

  add(bucket: number, digest: string): void {
    this.#digests.set(bucket, digest);
  }

  forget(bucket: number): void {
    if (this.#digests.delete(bucket)) this.root = undefined;
  }

  /** Call when a comparison has ended. An empty list of digests means that nothing had changed. */
  conclude(theirs: readonly string[], ours: readonly string[]): void {
    if (theirs.length === 0) return;
    const differing = [...theirs.entries()].filter(([bucket, digest]) => digest !== ours[bucket]);
    const isSpent = differing.every(([bucket, digest]) => digest === '' || this.has(bucket, digest));
    this.root = isSpent && differing.length > 0 ? hashOf(theirs.join()) : undefined;
  }
}
