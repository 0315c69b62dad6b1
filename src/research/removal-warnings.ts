/** A research agent is removed with the node that it names as its owner. One last seen under an earlier release names none. */
import { shortDid } from '../identity/did.js';
import type { Member } from '../operations/members.js';
import type { Warning } from '../operations/shapes.js';

/** Research agents are named after their node. */
function isAgentOf(agent: Member, owner: Member): boolean {
  return owner.name !== undefined && Boolean(agent.name?.startsWith(`${owner.name}/`));
}

export function warningsOnRemoval(removed: readonly Member[], remaining: readonly Member[]): Warning[] {
  return removed.flatMap((owner) => {
    const agents = remaining.filter((agent) => isAgentOf(agent, owner));
    if (agents.length === 0) return [];
    return {
      code: 'agents_remain',
      message: `${agents.map(({ name }) => name).join(', ')} may run beside ${shortDid(owner.did)}, and will get the new secret.`,
      remedy: `Remove them too: ${agents.map((agent) => agent.did).join(' ')}`,
    };
  });
}
