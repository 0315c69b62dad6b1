import { type Did, shortDid } from '../../identity/did.js';
import type { ChainHeader } from '../chain/records.js';
import type { Swarm } from './assignment.js';

/** Whoever comes to lead a log admits only agents whom its creator trusted, so that a change of leader opens no door. */
export function teamOf({ team, trust }: Pick<ChainHeader, 'team' | 'trust'>, leader: Did): readonly Did[] | undefined {
  if (!trust || trust[0] === leader) return team;
  return team ? team.filter((did) => trust.includes(did)) : trust;
}

/** The swarm, less those who are not on a mission's team. With no team, everyone is. */
export function withinTeam(swarm: Swarm, team: readonly Did[] | undefined): Swarm {
  if (!team) return swarm;
  return {
    ...swarm,
    members: swarm.members.filter(({ did }) => team.includes(did)),
    exclusionOf: (agent) =>
      team.includes(agent) ? swarm.exclusionOf(agent) : `${shortDid(agent)} is not on the team for this work.`,
  };
}
