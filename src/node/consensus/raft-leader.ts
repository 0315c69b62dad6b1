/** The leader's side of a log with deputies: it sends its stored commits to the voters, and publishes what a majority has. */
import type { Did } from '../../identity/did.js';
import type { Commit, Head } from '../../protocol/commit.js';
import { inFrames } from '../../protocol/signed.js';
import { publishable, reachedByMajority } from '../../rules/election/voting.js';
import { HEARTBEAT_MS, LEADER_SILENCE_MS, type RaftState } from './raft-state.js';

interface Follower {
  /** The last commit that it is known to have stored in this term. */
  stored: number;
  sentAt: number;
  answeredAt: number;
  unanswered: number;
}

const NEVER = Number.NEGATIVE_INFINITY;

/** One for each term, because what a voter had stored in an earlier term may have been replaced. */
export class RaftLeader {
  readonly #followers: Map<Did, Follower>;

  constructor(
    private readonly seat: RaftState,
    readonly term: number,
    private readonly onAnswer: () => void,
  ) {
    this.#followers = new Map(
      seat.others.map((voter) => [voter, { stored: -1, sentAt: NEVER, answeredAt: NEVER, unanswered: 0 }]),
    );
  }

  get hearsMajority(): boolean {
    const now = this.seat.parts.node.clock.monotonic();
    return (
      now - reachedByMajority([now, ...[...this.#followers.values()].map(({ answeredAt }) => answeredAt)]) <
      LEADER_SILENCE_MS
    );
  }

  /** With `isHeartbeat`, also to voters who have nothing new to hear or have not answered the last. */
  send(isHeartbeat: boolean): void {
    // Between turns, because a commit must be on this node's disk before it is on any other.
    this.#whileCurrent(() => {
      const { clock, events } = this.seat.parts.node;
      const tail = this.seat.parts.ledger.logs.tails.of(this.seat.log);
      for (const voter of this.seat.othersInReach) {
        const follower = this.#followers.get(voter) as Follower;
        const isDue = isHeartbeat || clock.monotonic() - follower.sentAt >= HEARTBEAT_MS;
        const isBehind = follower.stored < this.seat.tip.seq;
        const isBusy = follower.unanswered > 0;
        if (isDue || (isBehind && !isBusy)) this.#sendTo(voter, follower, tail).catch(events.report);
        // A voter that is fetching a commit's blobs answers nothing that carries the commit, and would seem to be gone.
        if (isDue && isBehind && isBusy) this.#sendTo(voter, follower, []).catch(events.report);
      }
    });
  }

  #whileCurrent(task: () => void): void {
    const { writer, node, ledger } = this.seat.parts;
    const isCurrent = (): boolean => this.seat.ballot.term === this.term && Boolean(ledger.logs.head(this.seat.log));
    writer.betweenTurns(() => isCurrent() && task()).catch(node.events.report);
  }

  async #sendTo(voter: Did, follower: Follower, tail: readonly Commit[]): Promise<void> {
    const { log, parts } = this.seat;
    const { logs } = parts.ledger;
    const published = (logs.head(log) as Head).seq;
    const { seq, hash } = logs.storedAt(log, Math.max(published, follower.stored)) ?? this.seat.tip;
    const [commits = []] = inFrames(tail.flatMap((commit) => (commit.seq > seq ? commit.signed : [])));

    follower.sentAt = parts.node.clock.monotonic();
    follower.unanswered++;
    const request = { log, term: this.term, after: { seq, hash }, commits, published, isHeard: this.hearsMajority };
    const answer = await parts.channel.ask(voter, { type: 'append', ...request });
    follower.unanswered--;
    if (answer) this.seat.see(answer.term);
    if (!answer?.isStored) return;

    follower.answeredAt = parts.node.clock.monotonic();
    follower.stored = Math.max(follower.stored, seq + commits.length);
    this.#whileCurrent(() => this.#publish());
    this.send(false);
  }

  #publish(): void {
    const { log, parts, tip } = this.seat;
    const tail = parts.ledger.logs.tails.of(log);
    const storedByEach = [tip.seq, ...[...this.#followers.values()].map(({ stored }) => stored)];
    parts.writer.publish(tail.slice(0, publishable(tail, storedByEach, this.term)));
    if (this.hearsMajority) this.seat.hear();
    this.onAnswer();
  }
}
