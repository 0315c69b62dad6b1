import { SocietyError } from '../../../errors.js';
import { type Did, shortDid } from '../../../identity/did.js';
import type { ChangedRoom, Member } from '../../../operations/members.js';
import type { Warning } from '../../../operations/shapes.js';
import { BOUNDS } from '../../../protocol/limits.js';
import { readRevocation } from '../../../protocol/revocation.js';
import { warningsAbout } from '../../../views/removal.js';
import type { Amendment, Written } from '../../membership/amendments.js';
import type { Room } from '../../room.js';
import { knownNames } from '../names.js';
import { type Calls, type Service, untilRecovered } from '../service.js';
import { catchUp } from '../work/open-steps.js';
import { withInvite } from './rooms.js';

function membersOf({ members, presence, key, standing }: Room): Member[] {
  return [...members()].map(([did, name]) => ({
    did,
    name,
    founder: did === key.origin?.founder,
    admin: standing.isAdmin(did),
    live: presence.isLive(did),
  }));
}

function changed(node: Service, room: Room, warnings: Warning[] = []): ChangedRoom {
  const view = withInvite(node, room);
  return { ...view, warnings: [...warnings, ...view.warnings], epoch: room.key.epoch, members: membersOf(room) };
}

function requireAdmin({ self }: Service, room: Room): Room {
  const { name, origin } = room.key;
  if (!origin) {
    const remedy = 'Use trust to say whom this node works with, or move to a private room.';
    throw new SocietyError('invalid_input', `"${name}" is an open room, so nobody can be kept out. ${remedy}`);
  }
  const { admins } = room.standing;
  if (admins.includes(self.did)) return room;
  const remedy = admins.length > 0 ? `Ask ${admins.join(' or ')}.` : 'This node knows of none.';
  throw new SocietyError('not_authorized', `Only an admin of "${name}" can change who is in it. ${remedy}`);
}

/** A cut ends at the last commit that this node has, and a roll holds only those that it knows. So it asks its neighbours first. */
async function upToDate(node: Service, rooms: readonly Room[]): Promise<void> {
  await Promise.all(rooms.map((room) => untilRecovered(node, room)));
  await catchUp(node.clock, rooms);
}

/** A cut made from a backup would drop all that the key has written since, and void the removals that it has made. */
function refuseIfRestored({ ledger, key }: Room): void {
  if (!ledger.isRestored) return;
  const why = `This node was restored, and has not yet caught up with a member of "${key.name}", so a removal could drop their work.`;
  throw new SocietyError('unavailable', `${why} If none will come back, run: society-node recover --alone`);
}

async function writtenBy({ ledger: { cuts } }: Room, did: Did): Promise<Written> {
  return { heads: await cuts.headsOf(did), endings: cuts.endingsOf(did) };
}

const isKnownIn = (room: Room, did: Did): boolean => room.members().has(did) || room.standing.isOut(did);

function hasRoleIn({ ledger }: Room, did: Did): boolean {
  return [...ledger.unfinishedLogs()].some(({ roles }) => roles.approvers.includes(did) || roles.team?.includes(did));
}

/** The room that is named, or else the only one that knows all these keys. This node must be an admin there. */
async function roomToChange(
  node: Service,
  named: string | undefined,
  dids: readonly Did[],
  knows = isKnownIn,
): Promise<Room> {
  const rooms =
    named === undefined ? node.rooms.all.filter(({ key }) => key.origin) : [node.rooms.choice.require(named)];
  await upToDate(node, rooms);
  if (named !== undefined) requireAdmin(node, rooms[0] as Room);
  const knowing = rooms.filter((room) => dids.every((did) => knows(room, did)));
  const [room = knowing[0], ...others] = knowing.filter(({ standing }) => standing.isAdmin(node.self.did));
  if (room && others.length === 0) return requireAdmin(node, room);
  if (room) {
    const names = [room, ...others].map((one) => `"${node.rooms.choice.nameOf(one)}"`).join(', ');
    throw new SocietyError('invalid_input', `Say which room is meant: ${names}.`);
  }
  const where = rooms.length === 1 ? `"${rooms[0]?.key.name}"` : 'a private room that this node is in';
  const who = dids.length === 1 ? `${dids[0]} is no member` : 'Not all of those are members';
  throw new SocietyError('not_found', `${who} of ${where}. List a room's members to see their DIDs.`);
}

async function amend(node: Service, room: Room, amendments: readonly Amendment[]): Promise<void> {
  if (amendments.length === 0 || (await room.submit('amend', amendments))) return;
  if (amendments[0]?.type !== 'revoke') requireAdmin(node, room);
  throw new SocietyError(
    'too_large',
    `"${room.key.name}" can hold no more such statements from this key. Ask another admin.`,
  );
}

function refuseSelf({ self }: Service, dids: readonly Did[]): void {
  if (dids.includes(self.did))
    throw new SocietyError(
      'invalid_input',
      'An admin cannot remove itself. Leave the room, or have another admin do it.',
    );
}

function refuseIfOut({ standing, key }: Room, did: Did): void {
  if (standing.isRevoked(did))
    throw new SocietyError(
      'invalid_state',
      `${shortDid(did)} has been revoked, which cannot be undone. Its owner needs a new key.`,
    );
  if (standing.isOut(did))
    throw new SocietyError('invalid_state', `${shortDid(did)} has been removed from "${key.name}". Admit it first.`);
}

/** Removes keys together with the agents that they run, in one step with `more`. */
async function remove(node: Service, room: Room, dids: readonly Did[], more: Amendment[] = []): Promise<ChangedRoom> {
  refuseIfRestored(room);
  const before = membersOf(room);
  const spared = [node.self.did, ...more.flatMap((one) => (one.type === 'replace' ? one.successor : []))];
  const all = [...new Set([...dids, ...room.directory.agentsOf(dids)])].filter((did) => !spared.includes(did));
  if (before.length - all.length > BOUNDS.rememberedMembers) {
    const message = `Over ${BOUNDS.rememberedMembers} members would remain. Remove more at once, or create a new room.`;
    throw new SocietyError('too_large', message);
  }
  const removals: Amendment[] = [];
  for (const did of all)
    if (!room.standing.isOut(did)) removals.push({ type: 'remove', did, ...(await writtenBy(room, did)) });
  await amend(node, room, [...removals, ...more]);

  const removed = before.filter(({ did }) => all.includes(did as Did));
  const ofKind = node.missionKind?.warningsOnRemoval(removed, membersOf(room)) ?? [];
  return changed(node, room, [...warningsAbout(room, all), ...ofKind]);
}

export const memberCalls = {
  listMembers: async (node, { room }) => membersOf(await node.rooms.orDefault(room)),

  listNames: knownNames,

  async listRemovedMembers(node, input) {
    const { standing, directory } = await node.rooms.orDefault(input.room);
    return [...standing.removals.keys()].map((did) => ({
      did,
      name: directory.nameOf(did),
      revoked: standing.isRevoked(did),
      replaced_by: standing.holdersOf([did])[0],
    }));
  },

  async removeMember(node, input) {
    const dids = [input.did].flat();
    refuseSelf(node, dids);
    return remove(node, await roomToChange(node, input.room, dids), dids);
  },

  async replaceMember(node, { old, new: successor, room: named }) {
    refuseSelf(node, [old]);
    if (old === successor)
      throw new SocietyError('invalid_input', 'A key cannot replace itself. Give two different DIDs.');
    const room = await roomToChange(node, named, [old], (one, did) => isKnownIn(one, did) || hasRoleIn(one, did));
    refuseIfOut(room, successor);
    return remove(node, room, [old], [{ type: 'replace', did: old, successor }]);
  },

  async admit(node, { did, room: named }) {
    // A key that no statement removes may still be off the roll, so in a room that is named any key can be admitted.
    const room = await roomToChange(node, named, [did], (one) => named !== undefined || isKnownIn(one, did));
    const { standing, directory } = room;
    if (standing.isRevoked(did)) refuseIfOut(room, did);
    const agents = directory.agentsOf([did]).filter((agent) => standing.isOut(did) && !standing.isRevoked(agent));
    const absent = [did, ...agents].filter((one) => !room.members().has(one));
    await amend(
      node,
      room,
      absent.map((one) => ({ type: 'admit', did: one })),
    );
    return changed(node, room);
  },

  async addAdmin(node, { did, room: named }) {
    const room = await roomToChange(node, named, [did]);
    refuseIfOut(room, did);
    if (!room.standing.isAdmin(did)) await amend(node, room, [{ type: 'admin', did }]);
    return changed(node, room);
  },

  async revokeKey(node, input) {
    const revocation = readRevocation(input.revocation);
    const { did } = revocation;
    await upToDate(node, node.rooms.all);
    const rooms = node.rooms.all.filter(
      (room) => isKnownIn(room, did) || hasRoleIn(room, did) || room.ledger.agent(did),
    );
    if (rooms.length === 0)
      throw new SocietyError(
        'not_found',
        `${did} is in none of this node's rooms. Publish it on a member of a room that the key is in.`,
      );
    for (const room of rooms) if (!room.standing.isRevoked(did)) refuseIfRestored(room);
    for (const room of rooms) {
      if (!room.standing.isRevoked(did))
        await amend(node, room, [{ type: 'revoke', revocation, ...(await writtenBy(room, did)) }]);
    }
    return { did, rooms: rooms.map((room) => changed(node, room, warningsAbout(room, [did]))) };
  },
} satisfies Partial<Calls>;
