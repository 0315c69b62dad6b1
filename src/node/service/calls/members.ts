import { SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import type { Member } from '../../../operations/rooms.js';
import { BOUNDS } from '../../../protocol/limits.js';
import type { Room } from '../../room.js';
import { type Calls, type Service, untilRecovered } from '../service.js';
import { catchUp } from '../work/open-steps.js';
import { withInvite } from './rooms.js';

function membersOf({ members, presence, key }: Room): Member[] {
  return [...members()].map(([did, name]) => ({
    did,
    name,
    founder: did === key.origin?.founder,
    live: presence.isLive(did),
  }));
}

function requireFounded({ self }: Service, room: Room): Room {
  const { name, origin } = room.key;
  if (!origin) {
    const remedy = 'Use trust to say whom this node works with, or move to a private room.';
    throw new SocietyError('invalid_input', `"${name}" is an open room, so nobody can be kept out. ${remedy}`);
  }
  if (origin.founder === self.did) return room;
  throw new SocietyError('not_authorized', `Only the founder of "${name}", ${origin.founder}, can remove a member.`);
}

function onlyRoomWith(node: Service, rooms: readonly Room[], dids: readonly Did[]): Room {
  const [room, ...others] = rooms.filter(({ members }) => dids.every((did) => members().has(did)));
  if (room && others.length === 0) return room;
  if (room) {
    const names = [room, ...others].map((one) => `"${node.rooms.choice.nameOf(one)}"`).join(', ');
    throw new SocietyError('invalid_input', `Say which room to remove them from: ${names}.`);
  }
  const where = rooms.length === 1 ? `"${rooms[0]?.key.name}"` : 'a room that this node founded';
  const who = dids.length === 1 ? `${dids[0]} is no member` : 'Not all of those are members';
  throw new SocietyError('not_found', `${who} of ${where}. List a room's members to see their DIDs.`);
}

export const memberCalls = {
  listMembers: async (node, { room }) => membersOf(await node.rooms.orDefault(room)),

  async removeMember(node, input) {
    const { did: self } = node.self;
    const dids = [input.did].flat();
    if (dids.includes(self))
      throw new SocietyError('invalid_input', 'A founder cannot remove itself. Leave the room instead.');
    const rooms =
      input.room === undefined
        ? node.rooms.all.filter(({ key }) => key.origin?.founder === self)
        : [requireFounded(node, node.rooms.choice.require(input.room))];
    // Anyone missing from the new member list loses access, so first ask the neighbours who else has joined.
    await Promise.all(rooms.map((room) => untilRecovered(node, room)));
    await catchUp(node.clock, rooms);

    const room = onlyRoomWith(node, rooms, dids);
    const before = membersOf(room);
    if (before.length - dids.length > BOUNDS.rememberedMembers) {
      const message = `Over ${BOUNDS.rememberedMembers} members would remain. Remove more at once, or create a new room.`;
      throw new SocietyError('too_large', message);
    }
    await node.rooms.remove(room, dids);
    const members = membersOf(room);
    const view = withInvite(node, room);
    const removed = before.filter(({ did }) => dids.includes(did as Did));
    const warnings = [...(node.missionKind?.warningsOnRemoval(removed, members) ?? []), ...view.warnings];
    return { ...view, warnings, epoch: room.key.epoch, members };
  },
} satisfies Partial<Calls>;
