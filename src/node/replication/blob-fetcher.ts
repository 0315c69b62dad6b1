import pLimit from 'p-limit';
import type { Did } from '../../identity/did.js';
import { type BlobRef, blobRefOf } from '../../protocol/content.js';
import { type Blobs, chunkCountOf } from '../../state/blobs.js';
import type { Ask } from '../shared/requests.js';
import type { Roster } from '../shared/roster.js';
import { SharedTasks } from '../shared/shared-tasks.js';

const CHUNKS_IN_FLIGHT = 4;
const BLOBS_IN_FLIGHT = 8;
const TRIES_PER_CHUNK = 3;

/** Fetches blobs from other members, and keeps only what matches its hash. */
export class BlobFetcher {
  readonly #fetching = new SharedTasks<boolean>();

  constructor(
    private readonly did: Did,
    private readonly blobs: Blobs,
    private readonly roster: Roster,
    private readonly ask: Ask,
  ) {}

  /** Returns whether all of them are now here. `likely` are the members to try first. */
  async fetchAll(refs: readonly BlobRef[], likely: readonly Did[]): Promise<boolean> {
    const missing = refs.filter((ref) => !this.blobs.has(ref));
    if (missing.length === 0) return true;
    let hasFailed = false;
    await pLimit(BLOBS_IN_FLIGHT).map(missing, async (ref) => {
      if (hasFailed || this.blobs.has(ref)) return;
      if (!(await this.#fetching.run(`${ref.cid} ${ref.size}`, () => this.#fetch(ref, likely)))) hasFailed = true;
    });
    // Pruning may have taken one while another was on its way.
    return refs.every((ref) => this.blobs.has(ref));
  }

  async #fetch(ref: BlobRef, likely: readonly Did[]): Promise<boolean> {
    const { roster } = this;
    // A member with no connection comes last, because its chunks would pass through the whole room.
    const near = likely.filter((peer) => roster.neighbours.has(peer));
    const far = likely.filter((peer) => peer !== this.did && roster.isLive(peer));
    for (const peer of new Set([...near, ...roster.neighbours, ...far])) {
      const bytes = await this.download(ref, peer);
      if (bytes) {
        this.blobs.put(bytes, ref);
        return true;
      }
    }
    return false;
  }

  /** One peer's copy, if it matches the CID. It is not stored. */
  async download({ cid, size }: BlobRef, peer: Did): Promise<Uint8Array | undefined> {
    const chunks: Uint8Array[] = [];
    let hasFailed = false;
    await pLimit(CHUNKS_IN_FLIGHT).map(Array(chunkCountOf(size)).keys(), async (index) => {
      for (let tries = 1; !hasFailed && !chunks[index]; tries++) {
        const chunk = await this.ask(peer, { type: 'chunk', cid, index });
        if (chunk) chunks[index] = chunk;
        // Silence is worth another try only from a peer that has sent some of the blob.
        else hasFailed ||= chunk === null || chunks.length === 0 || tries === TRIES_PER_CHUNK;
      }
    });
    const bytes = hasFailed ? undefined : Buffer.concat(chunks);
    return bytes?.length === size && blobRefOf(bytes).cid === cid ? bytes : undefined;
  }
}
