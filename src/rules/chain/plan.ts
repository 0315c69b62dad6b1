/** A plan as people write it, and as it is stored once its defaults are filled in. */

import { z } from 'zod';
import { DURATION_FORMS, DURATION_PATTERN, parseDuration } from '../../duration.js';
import { didSchema } from '../../identity/did.js';
import { kindStepShape } from '../../mission-kinds/index.js';
import { keywords, LINE_PATTERN } from '../../protocol/keywords.js';
import { LIMITS } from '../../protocol/limits.js';
import { repoNameSchema } from '../../protocol/workspace.js';
import { jsonSchema } from '../../values/json.js';
import { paramsSchema } from '../../values/params.js';
import { valueSchemaSchema } from '../../values/schema.js';
import { budgetSchema } from '../budget/records.js';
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
  .refine((name) => name.isWellFormed() && !/\p{Cc}/u.test(name), 'must not hold control characters')
  .register(keywords, { pattern: LINE_PATTERN });

export const stepIdSchema = z
  .union([z.string(), z.number()], { error: ({ input }) => (input === undefined ? 'is required' : 'must be text') })
  .transform((id) => String(id).trim().normalize('NFC'))
  .refine((id) => id !== '', 'must not be empty')
  .refine((id) => [...id].length <= LIMITS.stepIdChars, `is over the limit of ${LIMITS.stepIdChars} characters`)
  .refine((id) => id.isWellFormed() && !/\p{Cc}/u.test(id), 'must not hold control characters')
  .register(keywords, { pattern: LINE_PATTERN, maxLength: LIMITS.stepIdChars });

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

/** A step that an agent always does, once. The `Mission` class runs only these, and an explorer proposes only these. */
export const plainStepSchema = z.strictObject({
  step_id: stepIdSchema,
  description: z.string().trim().min(1, 'must not be empty').describe('What the agent is to do.'),
  kind: z.enum(STEP_KINDS).default('task'),
  depends_on: z.array(stepIdSchema).default([]).describe('IDs of the steps whose results this one needs.'),
  requirements: requirementsSchema.optional(),
  reviews: z
    .array(stepIdSchema)
    .optional()
    .describe('The steps it judges, and can send back. Default for a review: its dependencies.'),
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
export type PlainStep = z.output<typeof plainStepSchema>;

/** CEL. A number or a truth value stands for itself. */
const expressionSchema = z
  .union([z.string().trim().min(1, 'must not be empty'), z.number(), z.boolean()], { error: 'must be an expression' })
  .transform(String);

const durationSchema = (leastMs: number) =>
  z
    .union([z.int().min(leastMs), z.string().register(keywords, { pattern: DURATION_PATTERN })], {
      error: `must be whole milliseconds, or a time ${DURATION_FORMS}`,
    })
    .transform((given, context) => {
      const ms = typeof given === 'number' ? given : parseDuration(given);
      if (ms !== undefined && Number.isSafeInteger(ms) && ms >= leastMs) return ms;
      context.addIssue(`${JSON.stringify(String(given).slice(0, 80))} is not a time ${DURATION_FORMS}`);
      return z.NEVER;
    });

const fieldsSchema = plainStepSchema.extend({
  description: z
    .string()
    .trim()
    .default('')
    .describe('What the agent is to do. A step that no agent reads needs none.'),
  retry_delay_ms: durationSchema(0).optional(),
  timeout_ms: durationSchema(1).optional(),
  output: valueSchemaSchema.optional().describe("The JSON Schema of its result's output."),
  run: nameSchema
    .optional()
    .describe("A command that the worker's operator has named. It does the step in an agent's place."),
  when: expressionSchema.optional().describe('A CEL condition. If it is false, the step is skipped.'),
  for_each: z
    .union([z.string().trim().min(1, 'must not be empty'), z.array(jsonSchema)], {
      error: 'must be an expression or a list',
    })
    .optional()
    .describe('A list, or a CEL expression that gives one. The step gets one child for each item.'),
  max_parallel: z.int().min(1).optional().describe('How many items may be under way at once.'),
  repeat: z
    .strictObject({ until: expressionSchema, max: z.int().min(1).max(LIMITS.stepsPerChain) })
    .optional()
    .describe("Runs it in rounds until a CEL condition on a round's output holds. It fails after max rounds."),
  uses: z.string().trim().min(1).optional().describe('Makes it a group of the steps of a template or a plan file.'),
  params: paramsSchema.optional().describe('For a group: the parameters of the plan that it uses.'),
  with: z.record(z.string(), expressionSchema).optional().describe('A CEL expression for each of those parameters.'),
  expands: z.boolean().optional().describe('Its result may carry steps, which run as its children.'),
  wait_for: nameSchema.optional().describe('It completes on the signal of this name, whose data is its output.'),
  sleep: durationSchema(0).optional().describe('It completes after this long, such as 30m. A number is milliseconds.'),
});

export type PlanStepInput = z.input<typeof fieldsSchema> & { steps?: PlanStepInput[] };

/**
 * In a stored plan, `reviews` is set on every review step and lists its subjects, each a step of the same list that an
 * agent does. `uses` has given way to `steps` and `params`.
 */
export type PlanStep = z.output<typeof fieldsSchema> & { steps?: PlanStep[] };

const groupSchema: z.ZodType<PlanStep[], PlanStepInput[]> = z.lazy(() =>
  z.array(planStepSchema).min(1, 'a group needs at least one step'),
);

export const planStepSchema = fieldsSchema.extend({ steps: groupSchema.optional().describe('Makes it a group.') });

export const planStepsSchema = z
  .array(planStepSchema)
  .min(1, 'a plan needs at least one step')
  .max(LIMITS.stepsPerChain, `a plan is limited to ${LIMITS.stepsPerChain} steps`);

export const planWorkspaceSchema = z
  .strictObject({
    repo: repoNameSchema.describe('A repository that the operators have named with --repo.'),
    base: nameSchema.optional().describe("The branch, tag or commit to start from. Default: the summoner's HEAD."),
  })
  .describe('Gives every step a git worktree. Steps with edits deliver commits.');

export const planSettingsShape = {
  budget: budgetSchema.optional().describe('At a limit, the chain asks for approval before it goes on.'),
  allow_self_review: z.boolean().optional().describe('Lets an agent review its own work.'),
  deputies: z
    .array(didSchema)
    .max(MAX_DEPUTIES)
    .optional()
    .describe('Two or more agents, one of whom leads if the leader is lost.'),
  on_max_retries: z.enum(ON_MAX_RETRIES).optional().describe('What a step that is out of retries does to the chain.'),
};
