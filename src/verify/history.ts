import type { Commit } from '../protocol/commit.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';

/** All that a checker is given about one log. None of it is trusted. */
export interface History {
  room: string;
  log: LogId;
  /** From the first commit on, in order. */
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
}
