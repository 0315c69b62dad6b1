/** What a person needs to know before acting on a chain. */
import { z } from 'zod';
import { DECISIONS } from '../protocol/intents.js';
import { stepIdSchema } from '../rules/chain/plan.js';
import { ATTEMPT_OUTCOMES, CHAIN_STATUSES } from '../rules/chain/records.js';
import { epochMs, id } from './fields.js';
import { operation } from './operation.js';
import { stepSchema } from './shapes.js';

const permission = z.object({
  allowed: z.boolean(),
  code: z.string().optional().describe('Of the error that the call would give.'),
  reason: z.string().optional(),
});
export type Permission = z.infer<typeof permission>;

const controlsSchema = z.object({
  cancel: permission,
  rerun: permission,
  abandon: permission.extend({ for_room: z.boolean().describe('If false, it would end on this node alone.') }),
  step: z
    .object({
      claim: permission,
      retry: permission,
      skip: permission,
      signal: permission
        .extend({ name: z.string(), key: z.string().describe('With this key, a repeat cannot reach a later step.') })
        .optional()
        .describe('Set while the step waits for a signal.'),
    })
    .optional(),
});
export type Controls = z.infer<typeof controlsSchema>;

const ended = z.object({ step_id: z.string(), reason: z.string(), actions: z.array(z.string()) });

const skipPreviewSchema = z.object({
  status: z.enum(CHAIN_STATUSES).describe("The chain's, just after the skip."),
  skipped: z.array(ended).describe('The other steps that would be skipped.'),
  failed: z.array(ended).describe('The steps that would fail at once, for lack of its output.'),
  continuing: z
    .array(
      z.object({
        step_id: z.string(),
        actions: z.array(z.string()).describe('Its own, and those of the steps that it has yet to add.'),
        gated: z.array(z.string()).describe('Those of them that will ask for approval.'),
        when: z.string().optional().describe('Its condition, if that cannot be tested yet.'),
      }),
    )
    .describe('The steps after it that would go on without its result.'),
});
export type SkipPreview = z.infer<typeof skipPreviewSchema>;

const attemptSchema = z.object({
  agent: z.string(),
  outcome: z.enum(ATTEMPT_OUTCOMES),
  started_at: epochMs,
  ended_at: epochMs.optional(),
  detail: z.string().optional().describe("The error, or the reviewer's feedback."),
  result: stepSchema.shape.result.describe('What it delivered, whether or not that stood.'),
  verdicts: z.array(
    z.object({
      step_id: z.string(),
      agent: z.string(),
      decision: z.enum(DECISIONS),
      result: stepSchema.shape.result.unwrap().describe('Its memo is the feedback.'),
    }),
  ),
});
export type Attempt = z.infer<typeof attemptSchema>;

export const STEERING_OPERATIONS = {
  getControls: operation({
    description: 'What this agent may do to a chain just now, and to one of its steps, and why not.',
    scope: 'read',
    args: ['chain_id'],
    input: { chain_id: id, step_id: stepIdSchema.optional() },
    output: controlsSchema,
  }),
  previewSkip: operation({
    description: 'What skipping a step would do to the steps after it. It changes nothing.',
    scope: 'read',
    args: ['step_id'],
    input: { step_id: stepIdSchema, chain_id: id },
    output: skipPreviewSchema,
  }),
  listAttempts: operation({
    description: "A step's attempts, oldest first, each with the work that it delivered and the verdicts on that work.",
    scope: 'read',
    args: ['step_id'],
    input: {
      step_id: stepIdSchema,
      chain_id: id,
      maxMemoBytes: z.int().min(0).optional().describe('Leave out memos and artifacts larger than this.'),
    },
    output: z.array(attemptSchema),
  }),
};
