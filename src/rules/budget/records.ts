/** The records of spending that chains and missions have in common. */
import { z } from 'zod';
import { didSchema } from '../../identity/did.js';
import { countSchema, hashSchema } from '../../protocol/codec.js';
import { timeSchema } from '../../protocol/commit.js';
import { usageShape } from '../../protocol/intents.js';
import { keywords } from '../../protocol/keywords.js';

export const APPROVAL_STATUSES = ['open', 'approved', 'denied', 'withdrawn'] as const;
export const BUDGET_ACTION = 'exceed_budget';

export const budgetShape = {
  maxSteps: z.int().min(1).optional().describe('Attempts at steps, in all.'),
  maxCost: z.number().positive().optional().describe('US dollars, as agents report them.'),
  maxTokens: z.int().min(1).optional(),
};

/** As a caller gives it. */
export const budgetSchema = z
  .strictObject(budgetShape)
  .refine(
    (budget) => Object.values(budget).some((limit) => limit !== undefined),
    'needs maxSteps, maxCost or maxTokens',
  )
  .register(keywords, { minProperties: 1 });

/** `cost` and `tokens` are left out until some agent reports them. */
export const spending = z.object({ steps: countSchema, cost: z.number().optional(), tokens: z.number().optional() });

/** For cost or tokens, over the attempts that have ended: the sum reported, and how many did and did not report. */
export const tally = z.object({ sum: z.number(), reported: z.number(), unreported: z.number() });

export const renewalShape = {
  /** What had been spent when the budget was last renewed. */
  renewed_at: spending.optional(),
  /** How many attempts had gone unreported at the last approval. */
  excused: z.object({ cost: z.number(), tokens: z.number() }).optional(),
};

/** They are in a log's main doc, because a mission's cycle that has ended is never written to. */
export const BUDGET_TABLES = {
  /** Requests to go past the budget, by approval ID. */
  requests: z.object({
    details: z.string(),
    status: z.enum(APPROVAL_STATUSES),
    asked_at: timeSchema,
    decided_by: didSchema.optional(),
    act: hashSchema.optional(),
  }),
  /** What attempts with no result have reported, by `<grant>:<step ID>`, and in a mission `<cycle>:` before that. */
  usage: z.object({ act: hashSchema, ...usageShape }),
  /** What was reported on a branch that lost a fork, and not carried over, by act ID. */
  superseded_usage: z.object({ cycle: countSchema.optional(), step: z.string(), ...usageShape }),
};

export type Budget = z.infer<typeof budgetSchema>;
export type Spending = z.infer<typeof spending>;
export type Tally = z.infer<typeof tally>;
export type Renewal = z.infer<z.ZodObject<typeof renewalShape>>;
export type RequestRecord = z.infer<typeof BUDGET_TABLES.requests>;
export type SupersededUsage = z.infer<typeof BUDGET_TABLES.superseded_usage>;
