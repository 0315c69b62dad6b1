/** What the other parts may read of a room's membership, and what membership reads of the worker. */
import type { Did } from '../../identity/did.js';
import type { Beat } from '../../protocol/messages.js';
import type { Standing } from '../../rules/members/standing.js';
import type { Swarm } from '../../rules/swarm/assignment.js';

export interface Roster {
  /** Who is removed, who is an admin, and who has replaced whom. */
  readonly standing: Standing;
  /** The members with a connection to this node. */
  readonly neighbours: ReadonlySet<Did>;
  /** How many members are live, this node included. */
  readonly size: number;
  /** The latest beat of each live member, this node included. */
  members(): Iterable<Beat>;
  isLive(agent: Did | undefined): boolean;
  /** How many neighbours a live member had at its last beat. */
  neighbourCountOf(agent: Did): number | undefined;
  /** The live members who trust a leader and are trusted by it, and who are on the team if there is one. */
  swarmOf(leader: Did, team?: readonly Did[]): Swarm;
}

/** What a beat says about the agent's work, and how soon its leases need the next one. */
export type Workload = Pick<
  Beat,
  'capabilities' | 'isRunOnly' | 'slots' | 'free' | 'takesSteps' | 'holding' | 'queued' | 'wrote' | 'cappedUntil'
> & {
  readonly nextBeatMs: number;
  /** Those who time its leases. */
  readonly leaders: readonly Did[];
};
