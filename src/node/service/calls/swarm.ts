import type { SwarmAgent, SwarmStatus } from '../../../operations/swarm.js';
import { requiring, tally } from '../../../rules/swarm/reputation.js';
import type { AgentHealth } from '../../membership/presence.js';
import type { Room } from '../../room.js';
import type { Calls, Service } from '../service.js';

function agentView(node: Service, room: Room, { beat, health, silentMs }: AgentHealth): SwarmAgent {
  const { by, name, capabilities } = beat;
  const { slots, free, holding, cappedUntil } = health === 'gone' ? { slots: 0, free: 0, holding: [] } : beat;
  const failing = health === 'gone' ? undefined : node.reputation.failingOf(by, beat.boot);
  return {
    did: by,
    name,
    self: by === node.self.did,
    health: failing && health === 'healthy' ? 'failing' : health,
    failing,
    lastSeenAt: Math.floor(node.clock.now() - silentMs),
    role: room.presence.roleOf(by),
    capabilities,
    reputation: node.reputation.scoreOf(by),
    spent: room.spending.of(by),
    concurrency: slots,
    holding: holding.length,
    load: slots > free ? 1 - free / slots : 0,
    cappedUntil,
  };
}

export const swarmCalls = {
  async getSwarmStatus(node, input) {
    const room = await node.rooms.orDefault(input.room);
    const agents = room.presence
      .health(room.attempts.workload)
      .map((agent) => agentView(node, room, agent))
      .sort((a, b) => (a.did < b.did ? -1 : 1));
    const health: SwarmStatus['totals']['health'] = { healthy: 0, late: 0, gone: 0 };
    const roles = { explorer: 0, worker: 0, validator: 0 };
    const totals = { agents: agents.length, health, roles, concurrency: 0, holding: 0 };
    for (const agent of agents) {
      health[agent.health] = (health[agent.health] ?? 0) + 1;
      if (agent.role) roles[agent.role]++;
      totals.concurrency += agent.concurrency;
      totals.holding += agent.holding;
    }
    return { room: room.id, agents, totals };
  },

  getReputation({ self, reputation }, { did = self.did }) {
    const weighed = reputation.evidenceOf(did);
    const capabilities = [...new Set(weighed.flatMap(({ item }) => item.capabilities))].sort().map((capability) => {
      const record = requiring(capability, weighed);
      return { capability, ...tally(record), attempts: record.length };
    });
    const evidence = weighed.map(({ item: { grant: _, capabilities, hearsay = false, ...item }, weight }) => ({
      ...item,
      capabilities: [...capabilities],
      weight,
      hearsay,
    }));
    return { did, ...tally(weighed), capabilities, evidence };
  },
} satisfies Partial<Calls>;
