/** What one voter of one log knows: what it has promised, what it has stored, and when it last heard a leader. */
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import type { Head } from '../../protocol/commit.js';
import type { LogId } from '../../protocol/ids.js';
import { type Ballot, ballotSeeing } from '../../rules/election/voting.js';
import type { Ledger } from '../../state/ledger.js';
import type { Shelf } from '../../state/store.js';
import type { Context } from '../context.js';
import type { Scribe } from '../leading/scribe.js';
import type { BlobExchange } from '../room/blob-exchange.js';
import type { Channel } from '../room/channel.js';
import type { Sync } from '../room/sync.js';

export const HEARTBEAT_MS = 1_000;
/** A voter that has heard no leader for this long gives its vote, and soon after asks for votes itself. */
export const LEADER_SILENCE_MS = 3_000;

export interface SeatParts {
  readonly node: Pick<Context, 'identity' | 'clock' | 'entropy' | 'store' | 'events'>;
  readonly ledger: Ledger;
  readonly scribe: Scribe;
  readonly channel: Pick<Channel, 'ask' | 'neighbours'>;
  readonly exchange: BlobExchange;
  readonly sync: Pick<Sync, 'with'>;
  readonly ballots: Shelf<Ballot>;
}

export class Seat {
  /** By the monotonic clock. A voter that has just started gives a leader the usual time to be heard. */
  heardLeaderAt: number;
  readonly voters: readonly Did[];
  /** Other leaders' commits that are stored, and still on their way to the disk. */
  readonly unsynced = new Set<Hash>();
  #ballot: Ballot;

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

  get ballot(): Ballot {
    return ballotSeeing(this.#ballot, this.tip.term);
  }

  /** Flush the store before telling anyone. */
  set ballot(ballot: Ballot) {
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
    this.ballot = ballotSeeing(this.ballot, term);
  }
}
