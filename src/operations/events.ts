/** The events that a node emits. */

import { z } from 'zod';
import { APPROVAL_STATUSES } from '../rules/budget/records.js';
import { QUESTION_STATUSES, STEP_STATUSES } from '../rules/chain/records.js';
import { MISSION_STATUSES } from '../rules/mission/records.js';
import { cardEventSchema } from './knowledge.js';
import { questionSchema } from './questions.js';
import { chainSummarySchema, stepSchema } from './shapes.js';

export const eventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('peer'),
    room_id: z.string(),
    did: z.string(),
    name: z.string(),
    status: z.enum(['joined', 'left']),
  }),
  z.object({ type: z.literal('chain'), ...chainSummarySchema.shape }),
  z.object({
    type: z.literal('step'),
    room_id: z.string(),
    chain_id: z.string(),
    step_id: z.string(),
    status: z.enum(STEP_STATUSES),
    skip_cause: stepSchema.shape.skip_cause,
    assigned_to: z.string().optional(),
    attempts: z.number(),
    reason: z.string().optional().describe('Why the last attempt did not stand.'),
    parent: stepSchema.shape.parent,
    children: z.number().optional().describe('How many it has so far. Each gets an event only when it moves.'),
    fan_out: z.boolean().optional().describe('Set if its children are the items of a list.'),
  }),
  z.object({
    type: z.literal('approval'),
    room_id: z.string(),
    mission_id: z.string().optional(),
    chain_id: z.string().optional(),
    step_id: z.string().optional(),
    id: z.string(),
    action: z.string(),
    status: z.enum(APPROVAL_STATUSES),
  }),
  z.object({
    type: z.literal('question'),
    ...questionSchema.pick({ room_id: true, mission_id: true, chain_id: true, step_id: true }).shape,
    ...questionSchema.pick({ id: true, question: true, choices: true }).shape,
    status: z.enum(QUESTION_STATUSES),
  }),
  /** This node's verdict on a request, or its answer to a question, has been queued for an absent leader. */
  z.object({ type: z.literal('queued'), room_id: z.string(), id: z.string() }),
  z.object({
    type: z.literal('mission'),
    room_id: z.string(),
    id: z.string(),
    name: z.string().optional(),
    goal: z.string(),
    status: z.enum(MISSION_STATUSES),
    cycle: z.number().describe('The latest to start.'),
    endedCycle: z.number().optional().describe('The cycle that has just ended, if one has.'),
    reason: z.string().optional(),
  }),
  cardEventSchema,
  z.object({ type: z.literal('leader'), room_id: z.string(), id: z.string(), leader: z.string() }),
  z.object({
    type: z.literal('room'),
    room_id: z.string(),
    name: z.string(),
    status: z.enum(['joined', 'left', 'rekeyed']),
  }),
  z.object({
    type: z.literal('fork'),
    room_id: z.string(),
    log: z.string(),
    seq: z.number(),
    resolved: z.boolean(),
    message: z.string(),
  }),
  /** Only from `connect()`. Whatever happened between `lost` and `restored` was missed. */
  z.object({ type: z.literal('connection'), status: z.enum(['lost', 'restored']), message: z.string() }),
  /** For the operator. After a `fatal` one the node has closed. */
  z.object({ type: z.literal('notice'), level: z.enum(['info', 'warning', 'fatal']), message: z.string() }),
]);
export type SocietyEvent = z.infer<typeof eventSchema>;
export type EventOf<Type extends SocietyEvent['type']> = Extract<SocietyEvent, { type: Type }>;
