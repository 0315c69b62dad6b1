import QuickLRU from 'quick-lru';
import { type Hash, hashOf } from '../../protocol/codec.js';
import {
  type Branch,
  type Commit,
  type CommitBody,
  follows,
  type Head,
  headOf,
  outranks,
} from '../../protocol/commit.js';
import { idOfEnding, type ProvenEnding } from '../../protocol/ending.js';
import type { LogId } from '../../protocol/ids.js';
import { type BundleReader, type Superseded, supersededBy } from '../../protocol/superseded.js';
import type { Logs } from '../../state/logs.js';
import type { Cuts } from './cuts.js';
import type { LogState } from './log-state.js';

const FORKED_LOGS_REMEMBERED = 256;

/** What the commits of a log from `start` up to `head` supersede. */
interface Reading {
  readonly start: number;
  readonly head: Head;
  readonly superseding: readonly Pick<CommitBody, 'supersedes'>[];
}

/** How a member's commits relate to this node's copy of their log, when the two may have forked. */
export class Branches {
  readonly #readings = new QuickLRU<LogId, Reading>({ maxSize: FORKED_LOGS_REMEMBERED });

  constructor(
    private readonly ledger: { logs: Logs; cuts: Cuts; bundles: BundleReader; stateOf(log: LogId): LogState },
  ) {}

  /** Whether a commit could have come next at its place in this copy of its log. */
  branchesOff(commit: Commit): boolean {
    const { log, seq } = commit;
    const isKnown = seq <= (this.ledger.logs.head(log)?.seq ?? -1) + 1;
    return (
      isKnown &&
      seq >= this.ledger.logs.start(log) &&
      !this.ledger.cuts.excludes(commit) &&
      follows(commit, this.ledger.logs.storedAt(log, seq - 1), this.ledger.logs.voters(log))
    );
  }

  /** Whether a member's head cannot be in this copy of its log, nor lie beyond it. */
  isRival({ log, seq, hash }: Head): boolean {
    const head = this.ledger.logs.head(log);
    return head !== undefined && head.hash !== hash && (this.ledger.logs.hashAt(log, seq) ?? hash) !== hash;
  }

  /** Whether a branch still parts from this copy where it did. The log may have moved since the branch was fetched. */
  isRivalBranch(branch: Branch): boolean {
    const [first] = branch;
    if (branch.some((commit) => this.ledger.cuts.excludes(commit))) return false;
    const isFollowed = !['quarantined', 'pruned'].includes(this.ledger.stateOf(first.log));
    if (!isFollowed) return false;
    // Where the two part is no longer known, so a whole log counts only if it has superseded this copy.
    if (first.seq === 0 && this.ledger.logs.start(first.log) > 0) return this.isSupersededBy(branch);
    return this.branchesOff(first) && this.isRival(headOf(first));
  }

  /** Whether this copy of a log has superseded the commit. */
  hasSuperseded({ log, hash }: Commit): boolean {
    return this.supersededIn(log).has(hash);
  }

  /** Whether an ending is of a branch that this copy has superseded. Any member can read it there, and pass it on. */
  hasSupersededEnding(missed: ProvenEnding): boolean {
    const id = idOfEnding(missed);
    return [...this.supersededIn(missed.log).values()].some(({ ending }) => ending && hashOf(ending.body) === id);
  }

  supersededIn(log: LogId): Map<Hash, Superseded> {
    const head = this.ledger.logs.head(log);
    return supersededBy(head?.resolutions ? this.#readUpTo(head).superseding : [], this.ledger.bundles);
  }

  /** Whether a branch has resolved a fork with this copy of its log, and kept all of this copy. Only then is it taken. */
  isSupersededBy(branch: Branch): boolean {
    const last = branch.at(-1) as Commit;
    const head = this.ledger.logs.head(last.log) as Head;
    const resolved = branch.slice(0, branch.findLastIndex(({ resolves }) => resolves !== undefined) + 1);
    return outranks(headOf(last), head) && supersededBy(resolved, this.ledger.bundles).has(head.hash);
  }

  /** Goes on from the last reading if the log still has its commits, since a mission's log can be very long. */
  #readUpTo(head: Head): Reading {
    const { logs } = this.ledger;
    const { log } = head;
    const start = logs.start(log);
    const last = this.#readings.get(log);
    const earlier = last?.start === start && logs.hashAt(log, last.head.seq) === last.head.hash ? last : undefined;
    const superseding = [...(earlier?.superseding ?? [])];
    for (const { supersedes } of logs.bodiesFrom(log, earlier ? earlier.head.seq + 1 : start))
      if (supersedes) superseding.push({ supersedes });
    const reading = { start, head, superseding };
    this.#readings.set(log, reading);
    return reading;
  }
}
