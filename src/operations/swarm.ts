import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { ROLES } from '../rules/chain/plan.js';
import { ATTEMPT_OUTCOMES } from '../rules/chain/records.js';
import { HEALTHS } from '../rules/swarm/health.js';
import { epochMs, room } from './fields.js';
import { operation } from './operation.js';
import { spentSchema } from './shapes.js';

const roleSchema = z.enum(ROLES);

const swarmAgentSchema = z.object({
  did: z.string(),
  name: z.string(),
  self: z.boolean(),
  health: z.enum(HEALTHS),
  lastSeenAt: epochMs,
  role: roleSchema.optional().describe('Left out for an agent that is gone, or is not taking steps.'),
  capabilities: z.array(z.string()),
  reputation: z.number(),
  spent: spentSchema.describe('What it has reported in this room, in the acts that this node has seen.'),
  concurrency: z.number().describe('The worker slots that it offers.'),
  holding: z.number().describe('The steps that it holds in this room, by hand or by worker.'),
  load: z.number().describe('The share of its worker slots in use, from 0 to 1.'),
  failing: z
    .object({
      failures: z.number().describe('How many of its attempts in a row have failed or timed out.'),
      capabilities: z
        .array(z.string())
        .readonly()
        .describe('What all those steps required. It is backed off only from steps that do too.'),
      backedOffUntil: epochMs.describe('Until then it gets no step that a healthy agent could take.'),
    })
    .optional(),
  cappedUntil: epochMs.optional().describe('It has reached its daily limit of steps, until then by its own clock.'),
});
export type SwarmAgent = z.infer<typeof swarmAgentSchema>;

const swarmStatusSchema = z.object({
  room: z.string(),
  agents: z.array(swarmAgentSchema).describe('This node included, in order of DID.'),
  totals: z.object({
    agents: z.number(),
    health: z.object({
      healthy: z.number(),
      failing: z.number().optional().describe('Left out when none is.'),
      late: z.number(),
      gone: z.number(),
    }),
    roles: z.record(roleSchema, z.number()),
    concurrency: z.number(),
    holding: z.number(),
  }),
});
export type SwarmStatus = z.infer<typeof swarmStatusSchema>;

const tally = {
  score: z.number().describe('(2 + good) / (4 + good + bad), so a newcomer has 0.5.'),
  good: z.number().describe('The sum of the weights for the agent.'),
  bad: z.number().describe('The sum of the weights against it.'),
};

const reputationSchema = z.object({
  did: z.string(),
  ...tally,
  capabilities: z.array(z.object({ capability: z.string(), ...tally, attempts: z.number() })),
  evidence: z
    .array(
      z.object({
        chain_id: z.string(),
        step_id: z.string(),
        leader: z.string(),
        outcome: z.enum(ATTEMPT_OUTCOMES),
        capabilities: z.array(z.string()),
        time: epochMs,
        weight: z.number().describe('What it counts for now. Negative is against the agent.'),
        hearsay: z.boolean().describe("It rests on another leader's word alone, so its weight is limited."),
      }),
    )
    .describe('Oldest first.'),
});
export type AgentReputation = z.infer<typeof reputationSchema>;

export const SWARM_OPERATIONS = {
  getSwarmStatus: operation({
    description: "A room's agents, with their health, roles, load and reputation.",
    scope: 'read',
    args: ['room'],
    input: { room: room.optional() },
    output: swarmStatusSchema,
  }),
  getReputation: operation({
    description: "An agent's reputation as this node sees it, with the outcomes behind it.",
    scope: 'read',
    args: ['did'],
    input: { did: didSchema.optional().describe('Default: this node.') },
    output: reputationSchema,
  }),
};
