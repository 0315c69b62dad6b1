/** The operations on a room's members and their keys. */
import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { LIMITS } from '../protocol/limits.js';
import { room } from './fields.js';
import { operation } from './operation.js';
import { joinedRoom } from './rooms.js';

const memberSchema = z.object({
  did: z.string(),
  name: z.string().optional(),
  founder: z.boolean(),
  admin: z.boolean(),
  live: z.boolean(),
});
export type Member = z.infer<typeof memberSchema>;

const removedMemberSchema = z.object({
  did: z.string(),
  name: z.string().optional(),
  revoked: z.boolean().describe('A revoked key can never be admitted.'),
  replaced_by: z.string().optional(),
});
export type RemovedMember = z.infer<typeof removedMemberSchema>;

const changedRoom = joinedRoom.extend({
  epoch: z.number(),
  members: z.array(memberSchema).describe('Those who are in the room now.'),
});
export type ChangedRoom = z.infer<typeof changedRoom>;

const whichRoom = room.optional().describe('Needed only when the key is in several rooms where this node is an admin.');

export const MEMBER_OPERATIONS = {
  listMembers: operation({
    description: 'Everyone known to belong to a room, there now or not, this node included.',
    scope: 'read',
    args: ['room'],
    input: { room: room.optional() },
    output: z.array(memberSchema),
  }),
  listNames: operation({
    description: "The last name known for each agent in this node's rooms, whether it is there, away or removed.",
    scope: 'read',
    input: {},
    output: z.array(z.object({ did: z.string(), name: z.string() })),
  }),
  listRemovedMembers: operation({
    description: 'The keys that have been removed from a room, or revoked there.',
    scope: 'read',
    args: ['room'],
    input: { room: room.optional() },
    output: z.array(removedMemberSchema),
  }),
  removeMember: operation({
    description: 'As an admin, keep keys and their research agents out of a private room, and void all old invites.',
    args: ['did'],
    input: {
      did: z.union([didSchema, z.array(didSchema).min(1)], 'expected a DID, or a list of them'),
      room: whichRoom,
    },
    output: changedRoom,
  }),
  admit: operation({
    description: 'As an admin, let a removed key back in.',
    args: ['did'],
    input: { did: didSchema, room: whichRoom },
    output: changedRoom,
  }),
  addAdmin: operation({
    description: 'As an admin, make a member an admin, who can remove, admit and replace.',
    args: ['did'],
    input: { did: didSchema, room: whichRoom },
    output: changedRoom,
  }),
  replaceMember: operation({
    description: 'As an admin, remove one key, and give another its roles as approver, team member and trusted agent.',
    args: ['old', 'new'],
    input: { old: didSchema, new: didSchema, room: whichRoom },
    output: changedRoom,
  }),
  revokeKey: operation({
    description: 'Publish a revocation in every joined room that its key is in. It cannot be undone.',
    args: ['revocation'],
    input: { revocation: z.string().max(LIMITS.goalChars).describe('The text that "key revocation" wrote.') },
    output: z.object({ did: z.string(), rooms: z.array(changedRoom) }),
  }),
};
