import type { Commit } from '../protocol/commit.js';
import { type Attachment, type BlobRef, blobRefOf } from '../protocol/content.js';
import type { History } from './history.js';
import type { Report } from './problems.js';

export function attachmentsOfCommit({ blobs, updates }: Commit): Attachment[] {
  return [...blobs, ...updates.flatMap(({ update }) => (update instanceof Uint8Array ? [] : [update]))];
}

/** A history's blobs, each hashed once. */
export class Blobs {
  readonly #actual = new Map<string, BlobRef | undefined>();

  constructor(private readonly history: History) {}

  /** Whether the blob is there and is what its reference says. */
  check({ cid, size, lazy }: Attachment, report: Report): boolean {
    if (!this.#actual.has(cid)) {
      const bytes = this.history.blob(cid);
      this.#actual.set(cid, bytes && blobRefOf(bytes));
    }
    const actual = this.#actual.get(cid);
    if (actual?.cid === cid && actual.size === size) return true;
    if (actual) report('Intact', `the blob ${cid} does not match its CID and size`);
    else if (!lazy) report('Intact', `the blob ${cid} is missing`);
    return false;
  }

  read({ cid, size }: BlobRef, report: Report): Uint8Array | undefined {
    return this.check({ cid, size }, report) ? this.history.blob(cid) : undefined;
  }
}
