/** Finds the blobs that are still wanted. They are traced when pruning, so that no commit pays for keeping counts. */

import type { Job } from '../job.js';
import { decodeTrusted } from '../protocol/codec.js';
import type { CommitBody } from '../protocol/commit.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import type { Blobs } from './blobs.js';
import type { Logs } from './logs.js';

const CID = /bafkrei[a-z2-7]{52}/g;

/** By their text, because a record can name a blob that its commit does not list, and its doc cannot load without it. */
function cidsIn(bytes: Uint8Array): string[] {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1').match(CID) ?? [];
}

export function cidsNamedBy(blobs: Blobs, { body }: Signed): string[] {
  const named = cidsIn(body);
  if (named.length === 0) return named;
  const large = decodeTrusted<CommitBody>(body).updates.flatMap(({ update }) =>
    update instanceof Uint8Array ? [] : cidsIn(blobs.get(update.cid) ?? new Uint8Array()),
  );
  return [...named, ...large];
}

/** Strikes from `cids` those that the logs name. */
export function* strikeNamed(
  { logs, blobs }: { logs: Logs; blobs: Blobs },
  among: Iterable<LogId>,
  cids: Map<string, unknown>,
): Job<void> {
  for (const log of among) {
    // One at a time, since a fork may shorten the log between two slices.
    for (let seq = 0; cids.size > 0; seq++) {
      const [signed] = logs.signedFrom(log, seq);
      if (!signed) break;
      for (const cid of cidsNamedBy(blobs, signed)) cids.delete(cid);
      yield;
    }
  }
}
