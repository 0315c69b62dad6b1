/** Finding chains and missions: one page of those that match, with how many there are of each status. */
import { z } from 'zod';
import { CHAIN_STATUSES } from '../rules/chain/records.js';
import { MISSION_STATUSES } from '../rules/mission/records.js';
import { room } from './fields.js';
import { missionSchema } from './missions.js';
import { operation } from './operation.js';
import { chainSummarySchema, waitingSchema } from './shapes.js';

export const SORTS = ['newest', 'oldest', 'name', 'unfinished'] as const;
export const CHAIN_OUTCOMES = [...CHAIN_STATUSES, 'incomplete'] as const;

export interface Search {
  readonly text?: string;
  readonly status?: string;
  readonly sort: (typeof SORTS)[number];
  readonly offset: number;
  readonly limit: number;
}

const searchShape = (searched: string) => ({
  text: z
    .string()
    .max(1_000)
    .optional()
    .describe(`Only those with all of these words, in any case, in their ${searched}.`),
  room: room.optional(),
  sort: z.enum(SORTS).default('newest').describe('Which come first. "name" goes by the goal where there is no name.'),
  offset: z.int().min(0).default(0).describe('How many to pass over.'),
  limit: z.int().min(1).max(1_000).default(25),
});

const counts = {
  total: z.number().describe('How many match, on all pages.'),
  totals: z
    .record(z.string(), z.number())
    .describe('How many would match with each status. One with none is left out.'),
};

const foundChainSchema = chainSummarySchema.extend({
  stuck: waitingSchema
    .extend({ step_id: z.string() })
    .optional()
    .describe('Set if a step will not move until somebody acts or comes back.'),
});
export type FoundChain = z.infer<typeof foundChainSchema>;

export const SEARCH_OPERATIONS = {
  searchChains: operation({
    description: 'Find chains: a page of summaries, each with why it is stuck, and the totals by status.',
    scope: 'read',
    input: {
      ...searchShape('goal, reason, template or ID'),
      status: z
        .enum(CHAIN_OUTCOMES)
        .optional()
        .describe('One that completed with steps denied, rejected, failed or skipped counts only as incomplete.'),
    },
    output: z.object({ items: z.array(foundChainSchema), ...counts }),
  }),
  searchMissions: operation({
    description: 'Find missions: a page of them, each with only its latest cycle, and the totals by status.',
    scope: 'read',
    input: { ...searchShape('name, goal, reason or ID'), status: z.enum(MISSION_STATUSES).optional() },
    output: z.object({ items: z.array(missionSchema), ...counts }),
  }),
};
