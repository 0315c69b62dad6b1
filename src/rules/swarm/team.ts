import { type Did, shortDid } from '../../identity/did.js';
import type { ChainHeader } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import type { Swarm } from './assignment.js';
import { havingFeatures } from './features.js';

/** A later leader admits only agents whom the log's creator trusted, so that a change of leader never widens access. */
function teamOf({ team, trust }: Pick<ChainHeader, 'team' | 'trust'>, leader: Did): readonly Did[] | undefined {
  if (!trust || trust[0] === leader) return team;
  return team ? team.filter((did) => trust.includes(did)) : trust;
}

/** The part of a chain that says who may work on it. */
export interface Admission extends Pick<ChainState, 'team'> {
  readonly header: Pick<ChainHeader, 'trust'>;
  readonly charter: Pick<ChainState['charter'], 'requires'>;
}

/** The live agents who may work on a chain. */
export function swarmFor(
  roster: { swarmOf(leader: Did, team?: readonly Did[]): Swarm },
  { header, charter, team }: Admission,
  leader: Did,
): Swarm {
  return havingFeatures(roster.swarmOf(leader, teamOf({ team, trust: header.trust }, leader)), charter.requires);
}

/** Restricts the swarm to a mission's team. With no team, it is unchanged. */
export function withinTeam(swarm: Swarm, team: readonly Did[] | undefined): Swarm {
  if (!team) return swarm;
  return {
    ...swarm,
    members: swarm.members.filter(({ did }) => team.includes(did)),
    exclusionOf: (agent) =>
      team.includes(agent) ? swarm.exclusionOf(agent) : `${shortDid(agent)} is not on the team for this work.`,
  };
}
