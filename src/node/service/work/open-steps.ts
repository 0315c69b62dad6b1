import type { Did } from '../../../identity/did.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import { stepsOpenTo } from '../../../rules/swarm/assignment.js';
import { teamOf } from '../../../rules/swarm/team.js';
import type { ChainDoc } from '../../../state/doc.js';
import { type Context, isTrusted } from '../../context.js';
import type { Room } from '../../room-loop.js';
import { holdOf } from '../views/chain.js';

export interface Place {
  readonly room: Room;
  readonly doc: ChainDoc;
}

export function unfinishedIn(rooms: readonly Room[]): Place[] {
  return rooms.flatMap((room) => [...room.ledger.unfinishedChains()].map((doc) => ({ room, doc })));
}

/** The steps that a chain's leader would grant this agent now, as far as the agent can tell. */
export function* openSteps(node: Context, { room, doc }: Place, now: number): Generator<StepNode> {
  const { identity, settings } = node;
  const leader = room.ledger.leaderOf(doc.log) as Did;
  if (!room.presence.isLive(leader) || !isTrusted(node, leader) || holdOf(room, doc)) return;
  const swarm = room.presence.swarmOf(leader, teamOf(doc.state.header, leader));
  if (swarm.exclusionOf(identity.did)) return;
  yield* stepsOpenTo(doc.state, { did: identity.did, capabilities: settings.capabilities }, swarm, { leader, now });
}
