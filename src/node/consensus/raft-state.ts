/** What one voter of one log knows: what it has promised, what it has stored, and when it last heard a leader. */
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import type { Head } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import { type HardState, hardStateAt } from '../../rules/election/voting.js';
import type { Table } from '../../state/store.js';
import type { Context } from '../context.js';
import type { CommitWriter } from '../leader/commit-writer.js';
import type { Ledger } from '../log/ledger.js';
import type { Channel } from '../membership/channel.js';
import type { BlobFetcher } from '../replication/blob-fetcher.js';
import type { Sync } from '../replication/sync.js';

export const HEARTBEAT_MS = 1_000;
/** A voter that has heard no leader for this long gives its vote, and soon after asks for votes itself. */
export const LEADER_SILENCE_MS = 3_000;

export interface SeatParts {
  readonly node: Pick<Context, 'identity' | 'clock' | 'entropy' | 'store' | 'events'>;
  readonly ledger: Ledger;
  readonly writer: CommitWriter;
  readonly channel: Pick<Channel, 'ask' | 'neighbours'>;
  readonly exchange: BlobFetcher;
  readonly sync: Pick<Sync, 'with'>;
  readonly ballots: Table<HardState>;
}

export class RaftState {
  /** By the monotonic clock. A voter that has just started gives a leader the usual time to be heard. */
  heardLeaderAt: number;
  readonly voters: readonly Did[];
  /** Other leaders' commits that are stored, and still on their way to the disk. */
  readonly unsynced = new Set<Hash>();
  #ballot: HardState;

  constructor(
    readonly parts: SeatParts,
    readonly log: LogId,
  ) {
    this.voters = parts.ledger.logs.voters(log);
    this.heardLeaderAt = parts.node.clock.monotonic();
    this.#ballot = parts.ballots.get(log) ?? { term: 0 };
  }

  get others(): Did[] {
    return this.voters.filter((voter) => voter !== this.parts.node.identity.did);
  }

  /** Only over its own connection, since no other member may see a commit that might never be published. */
  get othersInReach(): Did[] {
    return this.others.filter((voter) => this.parts.channel.neighbours.has(voter));
  }

  get tip(): Head {
    const { logs } = this.parts.ledger;
    // An answer can come after the log has been pruned.
    return (logs.tip(this.log) ?? logs.lastKnown(this.log)) as Head;
  }

  get ballot(): HardState {
    return hardStateAt(this.#ballot, this.tip.term);
  }

  /** Flush the store before telling anyone. */
  set ballot(ballot: HardState) {
    if (ballot.term === this.#ballot.term && ballot.votedFor === this.#ballot.votedFor) return;
    this.#ballot = ballot;
    this.parts.ballots.put(this.log, ballot);
  }

  get silenceMs(): number {
    return this.parts.node.clock.monotonic() - this.heardLeaderAt;
  }

  hear(): void {
    this.heardLeaderAt = this.parts.node.clock.monotonic();
  }

  see(term: number): void {
    this.ballot = hardStateAt(this.ballot, term);
  }
}
