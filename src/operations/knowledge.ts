/** The operations on the knowledge pool. */
import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { LIMITS } from '../protocol/limits.js';
import { CARD_TYPES, cardFieldsShape, cardSchema, LINK_TYPES, tagsSchema, VOTES } from '../rules/knowledge/cards.js';
import { id, reason, room } from './fields.js';
import { operation } from './operation.js';

const MAX_RESULTS = 1_000;

export const cardEventSchema = z.object({
  type: z.literal('card'),
  room_id: z.string(),
  card_id: z.string(),
  change: z.enum(['added', 'linked', 'voted', 'retracted']),
  by: z.string(),
});

export const KNOWLEDGE_OPERATIONS = {
  addCard: operation({
    description: "Add a card to a room's knowledge pool. It needs no other member to be online.",
    scope: 'work',
    input: { ...cardFieldsShape, room: room.optional() },
    output: cardSchema,
  }),
  getCard: operation({
    description: 'A card with its links and votes, even if it is retracted.',
    scope: 'read',
    args: ['id'],
    input: { id },
    output: cardSchema,
  }),
  searchCards: operation({
    description: 'The cards that match a query, best first. With no query, the newest first.',
    scope: 'read',
    input: {
      query: z.string().max(LIMITS.goalChars).optional(),
      room: room.optional(),
      type: z.enum(CARD_TYPES).optional(),
      tags: tagsSchema.optional().describe('A card must have all of these.'),
      author: didSchema.optional(),
      mission: id.optional().describe("A mission's ID."),
      chain_id: id.optional(),
      includeRetracted: z.boolean().default(false),
      limit: z.int().min(1).max(MAX_RESULTS).default(50),
      offset: z.int().min(0).default(0).describe('How many results to pass over, for paging.'),
    },
    output: z.array(cardSchema),
  }),
  linkCards: operation({
    description: 'Say that one card supports, contradicts, extends or cites another. Returns the first.',
    scope: 'work',
    args: ['from', 'to', 'type'],
    input: { from: id, to: id, type: z.enum(LINK_TYPES) },
    output: cardSchema,
  }),
  voteOnCard: operation({
    description: "Vote a card up or down. It replaces this agent's earlier vote, and `none` takes that back.",
    scope: 'work',
    args: ['id', 'vote'],
    input: { id, vote: z.enum(VOTES) },
    output: cardSchema,
  }),
  getVote: operation({
    description: "This agent's own vote on a card.",
    scope: 'read',
    args: ['id'],
    input: { id },
    output: z.object({ vote: z.enum(VOTES) }),
  }),
  retractCard: operation({
    description: 'Withdraw a card for good. Only its author may.',
    args: ['id', 'reason'],
    input: { id, reason },
    output: cardSchema,
  }),
};
