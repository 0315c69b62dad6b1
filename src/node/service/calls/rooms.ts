import { SocietyError } from '../../../errors.js';
import type { Warning } from '../../../operations/shapes.js';
import type { Peer, Room as RoomView } from '../../../operations/status.js';
import { counted } from '../../../protocol/counted.js';
import { encodeInvite } from '../../../protocol/invite.js';
import { reachabilityWarnings } from '../../../views/diagnosis.js';
import { unsafeKeyWarning } from '../../../views/removal.js';
import { twinWarning } from '../../../views/twins.js';
import type { Room } from '../../room.js';
import { atMost } from '../../shared/timers.js';
import { TOPICS } from '../../shared/watch.js';
import { type Calls, roomsMeant, type Service } from '../service.js';
import { ownUpgradesIn } from '../upgrades.js';
import { AttemptHandle } from '../work/attempt-handle.js';
import { RELEASE_WAIT_MS } from '../work/workers.js';
import { leadershipsIn } from './leadership.js';
import { stuckIn } from './upkeep.js';

function peersIn(node: Service, rooms: readonly Room[]): Peer[] {
  const peers = new Map<string, Peer>();
  for (const room of rooms) {
    for (const { by, name, version, features = [], capabilities, slots, holding } of room.presence.members()) {
      if (by === node.self.did) continue;
      const reputation = node.reputation.scoreOf(by);
      const peer: Peer = peers.get(by) ?? {
        did: by,
        name,
        version,
        features,
        capabilities,
        concurrency: slots,
        holding: 0,
        reputation,
        rooms: [],
      };
      peers.set(by, { ...peer, holding: peer.holding + holding.length, rooms: [...peer.rooms, room.id] });
    }
  }
  return [...peers.values()];
}

function roomView(node: Service, room: Room): RoomView {
  const { choice } = node.rooms;
  return {
    room_id: room.id,
    name: choice.nameOf(room),
    kind: room.key.origin ? 'private' : 'open',
    default: room === choice.default,
    peers: peersIn(node, [room]).length,
  };
}

export function withInvite(node: Service, room: Room): RoomView & { invite: string; warnings: Warning[] } {
  const addresses = node.network.addresses();
  const invite = encodeInvite({ key: room.key, addresses });
  const { shutOut } = room;
  const voided = shutOut
    ? [{ ...shutOut, message: `This invite admits nobody. ${shutOut.message}` }]
    : unsafeKeyWarning(room);
  return { ...roomView(node, room), invite, warnings: [...voided, ...reachabilityWarnings(addresses)] };
}

async function problemsIn({ self }: Service, room: Room): Promise<string[]> {
  const warnings = [...(room.shutOut ? [room.shutOut] : unsafeKeyWarning(room)), ...(await ownUpgradesIn(self, room))];
  return [...warnings.map(({ message, remedy }) => `${message} ${remedy}`), ...(await room.quotas.problems())];
}

export const roomCalls = {
  async getStatus(node) {
    const { self, network, rooms, slots } = node;
    return {
      did: self.did,
      name: self.name,
      capabilities: slots.capabilitiesWith(self.settings.capabilities),
      addresses: network.addresses(),
      rooms: rooms.all.map((room) => roomView(node, room)),
      active_chains: rooms.all.reduce(
        (sum, { ledger }) => sum + ledger.parked.size + [...ledger.activeChains()].length,
        0,
      ),
      leaders: rooms.all.flatMap(leadershipsIn),
      concurrency: slots.total,
      holding: rooms.all
        .flatMap(({ attempts }) => attempts.running)
        .map(({ ref: [chain_id, step_id] }) => ({ chain_id, step_id })),
      queued: rooms.all.reduce((sum, { outbox }) => sum + outbox.queuedCount, 0),
      draining: slots.isDraining,
      stuck: stuckIn(node),
      problems: [
        ...self.twins.live.map(twinWarning).map(({ message, remedy }) => `${message} ${remedy}`),
        ...(await Promise.all(rooms.all.map((room) => problemsIn(node, room)))).flat(),
      ],
    };
  },

  createRoom: async (node, { name }) => withInvite(node, await node.rooms.create(name)),
  joinRoom: async (node, { room }) => roomView(node, await node.rooms.join(room)),
  listRooms: (node) => node.rooms.all.map((room) => roomView(node, room)),

  async useRoom(node, input) {
    const room = node.rooms.choice.require(input.room);
    node.rooms.choice.use(room);
    await node.store.flush();
    return roomView(node, room);
  },

  async getInvite(node, { room }) {
    const invited = withInvite(node, await node.rooms.orDefault(room));
    // A secret that was drawn just now is on the disk before anyone has it.
    await node.store.flush();
    return invited;
  },

  async leaveRoom(node, input) {
    const room = node.rooms.choice.require(input.room);
    await room.submit('offer', 'leaving');
    const releases = AttemptHandle.releaseAll(room, node.secrets, 'this node left the room');
    await atMost(node.clock, RELEASE_WAIT_MS, Promise.allSettled(releases));
    await node.rooms.leave(room);
    return { room_id: room.id };
  },

  getPeers: async (node, { room }) => peersIn(node, roomsMeant(node, room)),

  async waitForPeers(node, { count, room, timeoutMs }, { signal }) {
    const named = room === undefined ? undefined : roomsMeant(node, room);
    const present = (): Peer[] => peersIn(node, named ?? node.rooms.all);
    const peers = await node.watch.until(TOPICS.members, () => (present().length >= count ? present() : undefined), {
      timeoutMs,
      signal,
    });
    if (peers) return peers;
    const remedy = 'Check that they run, are in the same room, and that one side dials the other.';
    throw new SocietyError(
      'timeout',
      `Waited ${timeoutMs} ms for ${counted(count, 'peer')}, and found ${present().length}. ${remedy}`,
    );
  },
} satisfies Partial<Calls>;
