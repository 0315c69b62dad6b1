/** Who leads a log, shown by its changes of leader alone, to a node that cannot get the commits between them. */
import type { Did } from '../identity/did.js';
import { type Commit, type CommitBody, follows, type Head, headOf } from './commit.js';

export const changesLeader = ({ consent, votes }: Pick<CommitBody, 'consent' | 'votes'>): boolean =>
  (consent ?? votes) !== undefined;

/**
 * The head that the last of `changes` leaves, starting from `head`. Undefined if one of them could not follow. Each is
 * checked as any commit is, apart from its link to the commit before.
 */
export function afterChanges(head: Head, changes: readonly Commit[], voters: readonly Did[]): Head | undefined {
  let last = head;
  for (const commit of changes) {
    if (commit.log !== head.log || commit.seq <= last.seq || !changesLeader(commit)) return undefined;
    const before = { ...last, seq: commit.seq - 1, hash: commit.prev as string, resolutions: commit.resolutions };
    if (!follows(commit, before, voters)) return undefined;
    last = headOf(commit);
  }
  return last;
}
