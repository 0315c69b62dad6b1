import type { Did } from '../../../identity/did.js';
import type { Offer } from '../../../rules/chain/at-rest.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import { stepsOpenTo } from '../../../rules/swarm/assignment.js';
import { type Demand, meets } from '../../../rules/swarm/demand.js';
import { swarmFor } from '../../../rules/swarm/team.js';
import type { ChainDoc } from '../../../state/doc.js';
import { holdOf, holdOnLog, lackOfMajority } from '../../../views/chain.js';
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

/** Whether this agent could be granted a step with such a demand, as far as it can tell. */
export function isOpenTo(self: Self, { presence }: Room, demand: Demand, capabilities: readonly string[]): boolean {
  const { did } = self;
  const { leader, admission } = demand;
  if (!presence.isLive(leader) || !self.trusts(leader)) return false;
  const swarm = swarmFor(presence, admission, leader);
  return !swarm.exclusionOf(did) && meets(demand, { did, capabilities }, swarm);
}

/** Which parked chains are worth loading. */
export interface Wanted {
  readonly capabilities: readonly string[];
  leader?(room: Room, leader: Did): boolean;
  offer(offer: Offer): boolean;
}

/** The chains that may have a step for this agent. A parked one is loaded only when its turn comes. */
export function* placesFor(self: Self, rooms: readonly Room[], wanted: Wanted): Generator<Place> {
  for (const room of rooms) {
    const { ledger } = room;
    const active = [...ledger.activeChains()];
    const seen = new Set<string>(active.map(({ id }) => id));
    for (const demand of ledger.parked.demands()) {
      if (!isOpenTo(self, room, demand, wanted.capabilities)) continue;
      for (const { head, offers } of ledger.parked.withDemand(demand)) {
        if (wanted.leader?.(room, head.leader) === false) break;
        if (seen.has(head.log) || !offers.some((offer) => offer.demand === demand && wanted.offer(offer))) continue;
        seen.add(head.log);
        const doc = !holdOnLog(room, head.log) && !lackOfMajority(room, head.log) && ledger.chain(head.log);
        if (doc) yield { room, doc };
      }
    }
    for (const doc of active) yield { room, doc };
  }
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
