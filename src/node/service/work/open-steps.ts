import type { Did } from '../../../identity/did.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import { stepsOpenTo } from '../../../rules/swarm/assignment.js';
import { swarmFor } from '../../../rules/swarm/team.js';
import type { ChainDoc } from '../../../state/doc.js';
import { holdOf } from '../../../views/chain.js';
import type { Clock } from '../../ports/index.js';
import type { Room } from '../../room.js';
import type { Self } from '../../shared/self.js';
import { atMost } from '../../shared/timers.js';

const CATCH_UP_WAIT_MS = 1_000;

export interface Place {
  readonly room: Room;
  readonly doc: ChainDoc;
}

/** Asks the neighbours for news, and waits a short while for it. */
export function catchUp(clock: Clock, rooms: readonly Room[]): Promise<void> {
  return atMost(clock, CATCH_UP_WAIT_MS, Promise.all(rooms.map((room) => room.submit('catchUp'))));
}

export function unfinishedIn(rooms: readonly Room[]): Place[] {
  return rooms.flatMap((room) => [...room.ledger.unfinishedChains()].map((doc) => ({ room, doc })));
}

/** The steps that a chain's leader would grant this agent now, as far as the agent can tell. */
export function* openSteps(
  self: Self,
  { room, doc }: Place,
  now: number,
  capabilities: readonly string[] = self.settings.capabilities,
): Generator<StepNode> {
  const { did } = self;
  const leader = room.ledger.leaderOf(doc.log) as Did;
  if (!room.presence.isLive(leader) || !room.self.trusts(leader) || holdOf(room, doc)) return;
  const swarm = swarmFor(room.presence, doc.state, leader);
  if (swarm.exclusionOf(did)) return;
  yield* stepsOpenTo(doc.state, { did, capabilities }, swarm, { leader, now });
}
