import type { Did } from '../identity/did.js';
import type { LogId } from '../protocol/ids.js';
import type { Beat } from '../protocol/messages.js';
import type { Standing } from '../rules/members/standing.js';
import type { Swarm } from '../rules/swarm/assignment.js';
import type { DocCache } from '../state/doc-cache.js';

/** All that a view may read of a room. */
export interface RoomState {
  readonly id: string;
  readonly standing: Pick<Standing, 'holdersOf'>;
  readonly ledger: Pick<
    DocCache,
    | 'logs'
    | 'requirements'
    | 'blobs'
    | 'chain'
    | 'mission'
    | 'leaderOf'
    | 'summaries'
    | 'parked'
    | 'activeChains'
    | 'liveMissions'
  > & {
    readonly quarantined: ReadonlyMap<LogId, string>;
    showsRecovering(log: LogId): boolean;
  };
  readonly presence: {
    members(): Iterable<Beat>;
    isLive(agent: Did | undefined): boolean;
    swarmOf(leader: Did, team?: readonly Did[]): Swarm;
  };
}
