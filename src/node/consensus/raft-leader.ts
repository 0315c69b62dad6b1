import type { Did } from '../../identity/did.js';
import type { Head } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import type { RaftMessage } from '../../protocol/messages.js';
import { inFrames } from '../../protocol/signed.js';
import { committable, reachedByMajority } from '../../rules/election/voting.js';
import type { Logs } from '../../state/logs.js';

/** A voter that has heard no leader for this long gives its vote, and soon after asks for votes itself. */
export const ELECTION_TIMEOUT_MS = 3_000;

/** The stored commits, as Raft reads them. */
export type RaftLogs = Pick<Logs, 'head' | 'tip' | 'storedAt'> & { readonly tails: Pick<Logs['tails'], 'of'> };

interface Progress {
  /** The last commit that the follower is known to have stored in this term. */
  matched: number;
  /** The last that it was sent. Nothing more goes until it has that, or a heartbeat is due. */
  sent: number;
  answeredAt: number;
}

/** A leader's view of its followers. There is one for each term, since an earlier term's commits may have been replaced. */
export class RaftLeader {
  readonly #followers: Map<Did, Progress>;

  constructor(
    private readonly logs: RaftLogs,
    private readonly log: LogId,
    readonly term: number,
    followers: readonly Did[],
  ) {
    const unknown = (): Progress => ({ matched: -1, sent: -1, answeredAt: Number.NEGATIVE_INFINITY });
    this.#followers = new Map(followers.map((voter) => [voter, unknown()]));
  }

  hearsMajority(now: number): boolean {
    const times = [now, ...[...this.#followers.values()].map(({ answeredAt }) => answeredAt)];
    return now - reachedByMajority(times) < ELECTION_TIMEOUT_MS;
  }

  /** For each follower that is behind and has answered the last, or with `isHeartbeat` for all. */
  appends(now: number, isHeartbeat: boolean): [Did, RaftMessage][] {
    const { logs, log, term } = this;
    const [head, tip] = [logs.head(log) as Head, logs.tip(log) as Head];
    const hearsMajority = this.hearsMajority(now);
    return [...this.#followers]
      .filter(([, { matched, sent }]) => isHeartbeat || (matched < tip.seq && sent <= matched))
      .map(([voter, progress]) => {
        const { seq, hash } = logs.storedAt(log, Math.max(head.seq, progress.matched)) ?? tip;
        const [commits = []] = inFrames(
          logs.tails.of(log).flatMap((commit) => (commit.seq > seq ? commit.signed : [])),
        );
        progress.sent = seq + commits.length;
        return [voter, { type: 'append', log, term, prev: { seq, hash }, commits, committed: head.seq, hearsMajority }];
      });
  }

  /** Returns the last commit that may now be committed, if there is a new one. */
  matched(voter: Did, seq: number, now: number): number | undefined {
    const progress = this.#followers.get(voter) as Progress;
    progress.answeredAt = now;
    progress.matched = Math.max(progress.matched, Math.min(seq, progress.sent));
    const tail = this.logs.tails.of(this.log);
    const stored = [(this.logs.tip(this.log) as Head).seq, ...[...this.#followers.values()].map((one) => one.matched)];
    return tail[committable(tail, stored, this.term) - 1]?.seq;
  }
}
