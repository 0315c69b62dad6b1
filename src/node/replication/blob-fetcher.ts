import pLimit from 'p-limit';
import type { Did } from '../../identity/did.js';
import { type BlobRef, blobRefOf, chunkCountOf, isFileCid } from '../../protocol/content.js';
import type { Blobs } from '../../state/blobs.js';
import type { Roster } from '../shared/roster.js';
import { SharedTasks } from '../shared/shared-tasks.js';
import { FileTransfer } from './file-transfer.js';
import type { Loop } from './inputs.js';
import type { StoredFiles } from './stored-files.js';

const CHUNKS_IN_FLIGHT = 4;
const BLOBS_IN_FLIGHT = 8;
const TRIES_PER_CHUNK = 3;

/** Fetches blobs and files from other members, and keeps only what matches its hash. */
export class BlobFetcher {
  readonly files: FileTransfer;
  readonly #fetching = new SharedTasks<boolean>();

  constructor(
    private readonly did: Did,
    private readonly blobs: Blobs,
    private readonly roster: Roster,
    private readonly loop: Loop,
    stored: StoredFiles,
  ) {
    this.files = new FileTransfer(did, blobs, stored, loop, (likely) => this.#peersFor(likely));
  }

  /**
   * Returns whether all of them are now here. `likely` are the members to try first. The last of those is the one whose
   * act or commit names them, and its quota pays for any file.
   */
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

  /** A member with no connection comes last, because its chunks would pass through the whole room. */
  #peersFor(likely: readonly Did[]): Did[] {
    const { roster } = this;
    const near = likely.filter((peer) => roster.neighbours.has(peer));
    const far = likely.filter((peer) => peer !== this.did && roster.isLive(peer));
    return [...new Set([...near, ...roster.neighbours, ...far])];
  }

  async #fetch(ref: BlobRef, likely: readonly Did[]): Promise<boolean> {
    if (isFileCid(ref.cid)) return !(await this.files.fetch(ref, likely, likely.at(-1) ?? this.did));
    for (const peer of this.#peersFor(likely)) {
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
        const chunk = await this.loop.ask(peer, { type: 'chunk', cid, index });
        if (chunk) chunks[index] = chunk;
        // Silence is worth another try only from a peer that has sent some of the blob.
        else hasFailed ||= chunk === null || chunks.length === 0 || tries === TRIES_PER_CHUNK;
      }
    });
    const bytes = hasFailed ? undefined : Buffer.concat(chunks);
    return bytes?.length === size && blobRefOf(bytes).cid === cid ? bytes : undefined;
  }
}
