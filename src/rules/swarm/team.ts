import { type Did, shortDid } from '../../identity/did.js';
import type { Swarm } from './assignment.js';

/** The swarm, less those who are not on a mission's team. With no team, everyone is. */
export function withinTeam(swarm: Swarm, team: readonly Did[] | undefined): Swarm {
  if (!team) return swarm;
  return {
    ...swarm,
    members: swarm.members.filter(({ did }) => team.includes(did)),
    exclusionOf: (agent) =>
      team.includes(agent) ? swarm.exclusionOf(agent) : `${shortDid(agent)} is not on the mission's team.`,
  };
}
