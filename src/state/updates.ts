import type { CommitBody } from '../protocol/commit.js';
import type { Blobs } from './blobs.js';

/** The Yjs updates that commits make to one doc. A large one is stored as a blob. */
export function* updatesTo(
  blobs: Blobs,
  name: string,
  commits: Iterable<Pick<CommitBody, 'updates'>>,
): Generator<Uint8Array> {
  for (const { updates } of commits) {
    for (const { doc, update } of updates) {
      if (doc === name) yield update instanceof Uint8Array ? update : blobs.require(update.cid);
    }
  }
}
