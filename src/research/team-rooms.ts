/** Keeps a research agent in the same rooms as its node. */
import type { Engine } from '../operations/engine.js';
import { decodeInvite, encodeInvite } from '../protocol/invite.js';

const PRESENCE_PATIENCE_MS = 10_000;

/** By room ID. They hold no addresses, which an agent would store and go on dialling after the node's port had changed. */
export async function invitesOf(node: Engine): Promise<Map<string, string>> {
  const rooms = await node.call('listRooms', {});
  // A room may be left between the two calls.
  const found = await Promise.allSettled(rooms.map(({ name }) => node.call('getInvite', { room: name })));
  return new Map(
    found
      .flatMap((one) => (one.status === 'fulfilled' ? one.value : []))
      .map(({ room_id, invite }) => [room_id, encodeInvite({ ...decodeInvite(invite), addresses: [] })]),
  );
}

export async function matchRooms(agent: Engine, invites: ReadonlyMap<string, string>): Promise<void> {
  for (const { room_id, name, kind } of await agent.call('listRooms', {})) {
    if (!invites.has(room_id)) await agent.call('leaveRoom', { room: kind === 'open' ? name : room_id });
  }
  // Rooms that the agent is already in are joined again, since the node may have been given a newer secret.
  for (const invite of invites.values()) await agent.call('joinRoom', { room: invite });
}

async function seesAll(node: Engine, agents: readonly Engine[], wanted: readonly string[]): Promise<boolean> {
  const [rooms, peers] = await Promise.all([node.call('listRooms', {}), node.call('getPeers', {})]);
  const stillJoined = rooms.map(({ room_id }) => room_id).filter((id) => wanted.includes(id));
  const isSettledIn = async (room: string): Promise<boolean> => {
    const absent = agents.filter(({ did }) => !peers.find((peer) => peer.did === did)?.rooms.includes(room));
    if (absent.length === 0) return true;
    // An agent never comes to a room from which it, or its node, was removed. The room may also have been left just now.
    const removed = await node.call('listRemovedMembers', { room }).catch(() => []);
    return absent.every((agent) => removed.some(({ did }) => did === agent.did || did === node.did));
  };
  return (await Promise.all(stillJoined.map(isSettledIn))).every(Boolean);
}

/** Resolves to whether the node came to see every agent in each of those rooms. */
export async function untilPresent(
  node: Engine,
  agents: readonly Engine[],
  rooms: readonly string[],
): Promise<boolean> {
  let unsubscribe = (): void => {};
  let timer: NodeJS.Timeout | undefined;
  return new Promise<boolean>((resolve, reject) => {
    const look = (): void => void seesAll(node, agents, rooms).then((isSo) => isSo && resolve(true), reject);
    unsubscribe = node.subscribe(({ type }) => (type === 'peer' || type === 'room') && look(), look);
    timer = setTimeout(resolve, PRESENCE_PATIENCE_MS, false);
    look();
  }).finally(() => {
    unsubscribe();
    clearTimeout(timer);
  });
}
