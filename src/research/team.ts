/** Research agents beside a node. Each is a node of its own in this process, and reaches the room through the main one. */
import { join } from 'node:path';
import { SocietyError } from '../errors.js';
import { READS_FILES, RESEARCH_AGENT, WRITES_RESEARCH } from '../mission-kinds/research.js';
import { type OpenedNode, type PreparedNode, prepareNode, type Services } from '../node/create-node.js';
import type { LocalAgents } from '../node/ports/index.js';
import type { Settings } from '../node/settings.js';
import { createClient } from '../operations/client.js';
import type { Engine, WorkHandler } from '../operations/engine.js';
import { LIMITS } from '../protocol/limits.js';
import { researchAgent } from './agent/agent.js';
import type { Meaning } from './meaning/meaning.js';
import type { Library } from './sources/library.js';
import { TeamEngine } from './team-engine.js';
import { invitesOf, matchRooms } from './team-rooms.js';

export interface NodeWithTeam {
  readonly engine: Engine;
  /** The DIDs of its research agents. */
  readonly team: readonly string[];
}

export interface TeamPlan {
  agents: number;
  library: Library;
  meaning: Meaning;
  readsFiles: boolean;
  writer?: WorkHandler;
}

const NAME_SUFFIX_CHARS = '/research-99'.length;

/** One agent's share of a limit. The shares add up to the limit, so more agents do not mean more spending. */
function shareOf(limit: number | undefined, at: number, agents: number): number | undefined {
  return limit === undefined ? undefined : Math.floor((limit + agents - 1 - at) / agents);
}

function trustAmong(trust: Settings['trust'], own: readonly PreparedNode[]): Settings['trust'] {
  if (!Array.isArray(trust)) return trust;
  const all = [...new Set([...trust, ...own.map(({ did }) => did)])];
  if (all.length <= LIMITS.trustedAgents) return all;
  throw new SocietyError(
    'invalid_input',
    `trust: with this node and its research agents it names over ${LIMITS.trustedAgents} agents. Name fewer.`,
  );
}

async function prepareAgents({ home, settings }: PreparedNode, plan: TeamPlan): Promise<PreparedNode[]> {
  const capabilities = [WRITES_RESEARCH, RESEARCH_AGENT, ...(plan.readsFiles ? [READS_FILES] : [])];
  const owner = settings.name?.slice(0, LIMITS.nameChars - NAME_SUFFIX_CHARS).toWellFormed();
  return Promise.all(
    Array.from({ length: plan.agents }, (_, at) =>
      prepareNode({
        home: home && join(home, 'research', `agent-${at + 1}`),
        name: `${owner === undefined ? '' : `${owner}/`}research-${at + 1}`,
        capabilities,
      }),
    ),
  );
}

/**
 * The agent is connected last, so that it never works in a room that the node has left, and is ready for work when
 * peers first see it.
 */
async function setToWork(agent: Engine, main: OpenedNode, { library, meaning, writer }: TeamPlan, hasShare: boolean) {
  await matchRooms(agent, await invitesOf(main.engine));
  if (hasShare)
    agent.work(researchAgent({ client: createClient(agent), library, meaning, writer }), { concurrency: 1 });
  // The node dials, since it may listen nowhere itself.
  for (const address of agent.addresses) main.keepConnected(address);
}

export async function openWithTeam(node: PreparedNode, services: Services, plan: TeamPlan): Promise<NodeWithTeam> {
  const { settings } = node;
  const prepared = await prepareAgents(node, plan);
  const trust = trustAmong(settings.trust, [node, ...prepared]);
  const localAgents: LocalAgents = {
    has: (did) => prepared.some((agent) => agent.did === did),
    follow: () => engine.follow(),
  };
  const requireTrust = settings.requireTrust || plan.writer !== undefined;
  const main = await node.open({ ...services, localAgents }, { trust, requireTrust });
  const engine: TeamEngine = new TeamEngine(main.engine, { exposesFiles: plan.readsFiles && trust === undefined });
  try {
    const rooms = [...(await invitesOf(main.engine)).values()];
    const starts = prepared.map(async (agent, at) => {
      const share = shareOf(settings.maxStepsPerDay, at, plan.agents);
      const opened = await agent.open(
        { missionKind: services.missionKind, embedder: services.embedder, owner: node.did },
        { trust, rooms, maxStepsPerDay: share || undefined },
      );
      engine.adopt(opened.engine, agent.settings.name as string);
      await setToWork(opened.engine, main, plan, share !== 0);
    });
    // All are waited for, so that none opens after the others have been closed.
    for (const start of await Promise.allSettled(starts)) if (start.status === 'rejected') throw start.reason;
    await engine.start();
  } catch (error) {
    await engine.close();
    throw error;
  }
  return { engine, team: prepared.map(({ did }) => did) };
}
