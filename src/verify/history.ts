import type { Commit } from '../protocol/commit.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import type { SnapshotProof } from '../protocol/snapshot.js';

/** All that a checker is given about one log. None of it is trusted. */
export interface History {
  room: string;
  log: LogId;
  /** What stands for the commits that were pruned, if any were. Its data is among the blobs. */
  snapshot?: SnapshotProof;
  /** From the first commit on, or from the one after the snapshot, in order. */
  commits: Signed[];
  /** Commits of dropped branches, as evidence of a fork. */
  forks: Signed[];
  blob(cid: string): Uint8Array | undefined;
}

export function docsNamedBy({ updates, acts }: Commit): Set<string> {
  return new Set([...updates, ...acts].map(({ doc }) => doc));
}

export interface Verification {
  ok: boolean;
  problems: string[];
  /** No fault was found, but the log needs a later release to check it. */
  inconclusive?: boolean;
  /** Set if earlier commits were pruned: the first that was checked, and who vouches for the state before it. */
  from?: { commit: number; cycle?: number; signed_by: string };
}
