/** The operations on rooms, and the ways to reach them. */
import { z } from 'zod';
import { nameSchema } from '../rules/chain/plan.js';
import { durationMs, room } from './fields.js';
import { operation } from './operation.js';
import * as shapes from './shapes.js';
import { peerSchema, roomSchema } from './status.js';

export const joinedRoom = roomSchema.extend({ invite: z.string(), warnings: z.array(shapes.warningSchema) });

const findingSchema = z.object({
  level: z.enum(['ok', 'warning', 'problem']),
  code: z.string(),
  message: z.string(),
  remedy: z.string().optional(),
});
export type Finding = z.infer<typeof findingSchema>;

const diagnosisSchema = z.object({
  ok: z.boolean().describe('Whether no finding is a problem.'),
  findings: z.array(findingSchema),
  connections: z.array(
    z.object({ did: z.string(), name: z.string().optional(), address: z.string(), relayed: z.boolean() }),
  ),
});
export type Diagnosis = z.infer<typeof diagnosisSchema>;

export const ROOM_OPERATIONS = {
  createRoom: operation({
    description: 'Create a private room. Whoever has its invite can join.',
    args: ['name'],
    input: { name: nameSchema },
    output: joinedRoom,
  }),
  joinRoom: operation({
    description: 'Join a private room by its invite, or an open room by its name.',
    args: ['room'],
    input: { room },
    output: roomSchema,
  }),
  useRoom: operation({
    description: 'Make a joined room the default, for calls that name none. The choice outlasts restarts.',
    args: ['room'],
    input: { room },
    output: roomSchema,
  }),
  leaveRoom: operation({
    description: 'Leave a room, releasing the steps held there. Its history stays on disk.',
    args: ['room'],
    input: { room },
    output: z.object({ room_id: z.string() }),
  }),
  listRooms: operation({
    description: 'The rooms this node is in.',
    scope: 'read',
    input: {},
    output: z.array(roomSchema),
  }),
  getInvite: operation({
    description: "An invite to a room, with this node's present addresses.",
    args: ['room'],
    input: { room: room.optional() },
    output: joinedRoom,
  }),
  getPeers: operation({
    description: 'The other live members of one room, or of all joined rooms.',
    scope: 'read',
    args: ['room'],
    input: { room: room.optional() },
    output: z.array(peerSchema),
  }),
  waitForPeers: operation({
    description: 'Wait until at least this many other members are live.',
    scope: 'read',
    args: ['count'],
    input: { count: z.int().min(0), room: room.optional(), timeoutMs: durationMs.default(30_000) },
    waits: 'timeoutMs',
    output: z.array(peerSchema),
  }),

  diagnose: operation({
    description: 'Why a peer cannot be reached, or a room is empty.',
    scope: 'read',
    input: {},
    output: diagnosisSchema,
  }),
};
