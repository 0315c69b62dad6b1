/** A plan as people write it, and as it is stored once its defaults are filled in. */

import { z } from 'zod';
import { didSchema } from '../../identity/did.js';
import { kindStepShape } from '../../mission-kinds/index.js';
import { LIMITS } from '../../protocol/limits.js';
import { MAX_DEPUTIES } from '../election/voting.js';

export const STEP_KINDS = ['task', 'review', 'synthesis', 'merge', 'verification'] as const;
export const ROLES = ['explorer', 'worker', 'validator'] as const;
export const ON_MAX_RETRIES = ['abort', 'skip', 'escalate'] as const;

export const STEP_DEFAULTS = { max_retries: 2, retry_delay_ms: 1_000, timeout_ms: 3_600_000 } as const;

/** Short text that names something. Composed, so that an accent matches however it was typed. */
export const nameSchema = z
  .string()
  .trim()
  .normalize('NFC')
  .min(1, 'must not be empty')
  .max(LIMITS.nameChars, `is over the limit of ${LIMITS.nameChars} characters`)
  .refine((name) => name.isWellFormed() && !/\p{Cc}/u.test(name), 'must not hold control characters');

export const stepIdSchema = z
  .union([z.string(), z.number()], { error: ({ input }) => (input === undefined ? 'is required' : 'must be text') })
  .transform((id) => String(id).trim().normalize('NFC'))
  .refine((id) => id !== '', 'must not be empty')
  .refine((id) => [...id].length <= LIMITS.stepIdChars, `is over the limit of ${LIMITS.stepIdChars} characters`)
  .refine((id) => id.isWellFormed() && !/\p{Cc}/u.test(id), 'must not hold control characters');

export const goalSchema = z
  .string()
  .trim()
  .min(1, 'must not be empty')
  .max(LIMITS.goalChars, `is over the limit of ${LIMITS.goalChars} characters`)
  .overwrite((goal) => goal.toWellFormed());

const requirementsSchema = z.strictObject({
  capabilities: z.array(nameSchema).max(LIMITS.capabilities).optional().describe('The agent must have all of these.'),
  min_reputation: z.number().min(0).max(1).optional(),
});

export const planStepSchema = z.strictObject({
  step_id: stepIdSchema,
  description: z.string().trim().min(1, 'must not be empty').describe('What the agent is to do.'),
  kind: z.enum(STEP_KINDS).default('task'),
  depends_on: z.array(stepIdSchema).default([]).describe('IDs of the steps whose results this one needs.'),
  requirements: requirementsSchema.optional(),
  reviews: z.array(stepIdSchema).optional().describe('For a review: the steps it judges. Default: its dependencies.'),
  action: nameSchema.optional().describe('Flags an effect on the world, such as publish, which may need approval.'),
  role: z
    .enum(ROLES)
    .optional()
    .describe("The kind of agent it suits. An explorer's step may propose a mission's next plan."),
  edits: z.boolean().optional().describe('It must change files, and its result must carry the diff.'),
  ...kindStepShape,
  max_retries: z.int().min(0).max(LIMITS.retries).optional(),
  retry_delay_ms: z.int().min(0).optional(),
  timeout_ms: z.int().min(1).optional(),
});
export type PlanStepInput = z.input<typeof planStepSchema>;

/** In a stored plan, `reviews` is set on every review step and lists its subjects, none of which is a review. */
export type PlanStep = z.output<typeof planStepSchema>;

export const planStepsSchema = z
  .array(planStepSchema)
  .min(1, 'a plan needs at least one step')
  .max(LIMITS.stepsPerChain, `a plan is limited to ${LIMITS.stepsPerChain} steps`);

export const planSettingsShape = {
  allow_self_review: z.boolean().optional().describe('Lets an agent review its own work.'),
  deputies: z
    .array(didSchema)
    .max(MAX_DEPUTIES)
    .optional()
    .describe('Two or more agents, one of whom leads if the leader is lost.'),
  on_max_retries: z.enum(ON_MAX_RETRIES).optional().describe('What a step that is out of retries does to the chain.'),
};
