import type { Commit } from '../protocol/commit.js';
import { type Attachment, type BlobRef, blobRefOf } from '../protocol/content.js';
import type { History } from './history.js';
import type { Report } from './problems.js';

export function attachmentsOfCommit({ blobs, updates }: Commit): Attachment[] {
  return [...blobs, ...updates.flatMap(({ update }) => (update instanceof Uint8Array ? [] : [update]))];
}

/** A history's blobs, each hashed once. */
export class Blobs {
  readonly #actualCids = new Map<string, string | undefined>();

  constructor(private readonly history: History) {}

  /** Whether the blob is there and matches its CID. */
  check({ cid, lazy }: Attachment, report: Report): boolean {
    if (!this.#actualCids.has(cid)) {
      const bytes = this.history.blob(cid);
      this.#actualCids.set(cid, bytes && blobRefOf(bytes).cid);
    }
    const actual = this.#actualCids.get(cid);
    if (actual === cid) return true;
    if (actual) report('Intact', `the blob ${cid} does not match its CID`);
    else if (!lazy) report('Intact', `the blob ${cid} is missing`);
    return false;
  }

  read(ref: BlobRef, report: Report): Uint8Array | undefined {
    return this.check(ref, report) ? this.history.blob(ref.cid) : undefined;
  }
}
