import type { Did } from '../../identity/did.js';
import { type BlobRef, blobRefOf } from '../../protocol/content.js';
import { type Blobs, chunkCountOf } from '../../state/blobs.js';
import type { Channel } from '../membership/channel.js';

const CHUNKS_IN_FLIGHT = 4;
const BLOBS_IN_FLIGHT = 8;
const TRIES_PER_CHUNK = 3;

/** Runs `task` on each item, a few at a time, until one answers false. */
async function everyInParallel<T>(
  items: readonly T[],
  width: number,
  task: (item: T) => Promise<boolean>,
): Promise<boolean> {
  const queue = items.values();
  let isOk = true;
  const run = async (): Promise<void> => {
    for (const item of queue) if (!isOk || !(await task(item))) isOk = false;
  };
  await Promise.all(Array.from({ length: Math.min(width, items.length) }, run));
  return isOk;
}

/** Fetches blobs from other members, and keeps only what matches its hash. */
export class BlobFetcher {
  readonly #fetching = new Map<string, Promise<boolean>>();

  constructor(
    private readonly blobs: Blobs,
    private readonly channel: Pick<Channel, 'ask' | 'neighbours'>,
    private readonly isLive: (agent: Did) => boolean,
  ) {}

  hasAll(refs: readonly BlobRef[]): boolean {
    return refs.every((ref) => this.blobs.has(ref));
  }

  /** Returns whether all of them are now here. `likely` are the members to try first. */
  async fetchAll(refs: readonly BlobRef[], likely: readonly Did[]): Promise<boolean> {
    const isFetched = await everyInParallel(refs, BLOBS_IN_FLIGHT, async (ref) => {
      if (this.blobs.has(ref)) return true;
      const key = `${ref.cid} ${ref.size}`;
      const fetching = this.#fetching.get(key) ?? this.#fetch(ref, likely).finally(() => this.#fetching.delete(key));
      this.#fetching.set(key, fetching);
      return fetching;
    });
    // Pruning may have taken one while another was on its way.
    return isFetched && this.hasAll(refs);
  }

  async #fetch(ref: BlobRef, likely: readonly Did[]): Promise<boolean> {
    const { neighbours } = this.channel;
    // A member with no connection comes last, because its chunks would pass through the whole room.
    const near = likely.filter((peer) => neighbours.has(peer));
    for (const peer of new Set([...near, ...neighbours, ...likely.filter(this.isLive)])) {
      const bytes = await this.#download(ref, peer);
      if (bytes?.length === ref.size && blobRefOf(bytes).cid === ref.cid) {
        this.blobs.put(bytes, ref);
        return true;
      }
    }
    return false;
  }

  async #download({ cid, size }: BlobRef, peer: Did): Promise<Uint8Array | undefined> {
    const chunks: Uint8Array[] = [];
    const indexes = Array.from({ length: chunkCountOf(size) }, (_, index) => index);
    const isWhole = await everyInParallel(indexes, CHUNKS_IN_FLIGHT, async (index) => {
      for (let tries = 0; tries < TRIES_PER_CHUNK; tries++) {
        const chunk = await this.channel.ask(peer, { type: 'chunk', cid, index });
        if (chunk) chunks[index] = chunk;
        // Silence is worth another try only from a peer that has sent some of the blob.
        if (chunk !== undefined || chunks.length === 0) return Boolean(chunk);
      }
      return false;
    });
    return isWhole ? Buffer.concat(chunks) : undefined;
  }
}
