/** Only an agent that has every feature which a log requires may work there. */
import { shortDid } from '../../identity/did.js';
import { missingFeatures, namedFeatures } from '../../protocol/features.js';
import type { Member, Swarm } from './assignment.js';

export function mustUpgrade({ did, features }: Member, requires: readonly string[] | undefined): string {
  const missing = namedFeatures(missingFeatures(requires, features));
  return `${shortDid(did)} lacks ${missing}, which this work requires, and must upgrade.`;
}

export function havingFeatures(swarm: Swarm, requires: readonly string[] | undefined): Swarm {
  if (!requires) return swarm;
  const outdated = swarm.members.filter(({ features }) => missingFeatures(requires, features).length > 0);
  return {
    ...swarm,
    members: swarm.members.filter((member) => !outdated.includes(member)),
    outdated,
    exclusionOf(agent) {
      const member = outdated.find(({ did }) => did === agent);
      return member ? mustUpgrade(member, requires) : swarm.exclusionOf(agent);
    },
  };
}
