/** A node shares each room secret with its research agents, so removing only some of them from a room shuts none out. */
import { shortDid } from '../identity/did.js';
import type { Member } from '../operations/rooms.js';
import type { Warning } from '../operations/shapes.js';

/** Research agents are named after their node. */
function isAgentOf(agent: Member, owner: Member): boolean {
  return owner.name !== undefined && Boolean(agent.name?.startsWith(`${owner.name}/`));
}

function agentsLeftBehind(removed: readonly Member[], remaining: readonly Member[]): Warning[] {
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

function ownersLeftBehind(removed: readonly Member[], remaining: readonly Member[]): Warning[] {
  return remaining.flatMap((owner) => {
    const agents = removed.filter((agent) => isAgentOf(agent, owner));
    if (agents.length === 0) return [];
    const restart = `Have ${owner.name} start without --research`;
    return {
      code: 'owner_remains',
      message: `${owner.name} stays, and lets its research agents back in: ${agents.map(({ name }) => name).join(', ')}.`,
      remedy: owner.founder ? `${restart}.` : `${restart}, or remove it together with them.`,
    };
  });
}

export function warningsOnRemoval(removed: readonly Member[], remaining: readonly Member[]): Warning[] {
  return [...agentsLeftBehind(removed, remaining), ...ownersLeftBehind(removed, remaining)];
}
