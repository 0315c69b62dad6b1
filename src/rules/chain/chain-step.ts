/** A step as `summon` takes it and a chain stores it: a plan's step, with two fields that planners are not offered. */

import { z } from 'zod';
import { compiled, decodeJson } from '../../protocol/codec.js';
import { artifactRefSchema } from '../../protocol/content.js';
import { DECISIONS, usageShape } from '../../protocol/intents.js';
import { LIMITS } from '../../protocol/limits.js';
import { jsonObjectSchema, jsonSchema } from '../../values/json.js';
import { findingsShape } from '../knowledge/findings.js';
import { planStepSchema } from './plan.js';

const result = z.object({
  step_id: z.string(),
  memo: z.string(),
  output: jsonSchema.optional(),
  artifacts: z.array(z.object({ ...artifactRefSchema.shape, cid: z.string(), content: z.string().optional() })),
  decision: z.enum(DECISIONS).optional(),
  findings: z.object(findingsShape).optional(),
  ...usageShape,
});

const earlierSchema = z.object({
  inputs: z.array(result.extend({ subjects: z.array(result).optional() })).default([]),
  feedback: z.array(z.string()).default([]),
});

export const chainStepSchema = planStepSchema.extend({
  no_retry_on: z
    .array(z.enum(['failed', 'timed_out']))
    .optional()
    .describe('Outcomes of an attempt that leave the step out of retries at once.'),
  // The pipe keeps the long schema of a result out of the tool definitions that models read.
  earlier: z
    .record(z.string(), z.unknown())
    .pipe(earlierSchema)
    .optional()
    .describe("{inputs, feedback} from an earlier chain. The step's agent gets them before this chain's own."),
});
export type ChainStep = z.output<typeof chainStepSchema>;

export const chainStepsSchema = z
  .array(chainStepSchema)
  .min(1, 'a plan needs at least one step')
  .max(LIMITS.stepsPerChain, `a plan is limited to ${LIMITS.stepsPerChain} steps`);

/** What a step brings from an earlier chain. The plan's author vouches for it, as for the step's description. */
export const earlierOf = (step: ChainStep): z.output<typeof earlierSchema> =>
  step.earlier ?? { inputs: [], feedback: [] };

export const forbidsRetry = (step: ChainStep, outcome: string): boolean =>
  step.no_retry_on?.some((listed) => listed === outcome) ?? false;

/** Like `z.lazy`, but it hides the recursion, with which zod would not compile the schema of a plan. */
const storedGroupSchema = z.unknown().transform((steps, { issues }) => {
  const { data, error } = storedStepsSchema.safeParse(steps);
  for (const issue of error?.issues ?? []) issues.push({ ...issue, input: steps } as z.core.$ZodRawIssue);
  return data;
});

// Not strict, unlike a plan that a person wrote: a later release may have added fields. Schemas are read only when they are
// used, or a plan of many costly ones would hold up every member.
const storedStepsSchema: z.ZodType<ChainStep[]> = z
  .array(
    z.object({
      ...chainStepSchema.shape,
      output: jsonObjectSchema.optional(),
      params: z.record(z.string(), jsonObjectSchema).optional(),
      steps: storedGroupSchema.optional(),
    }),
  )
  .min(1)
  .max(LIMITS.stepsPerChain);

/** A chain's plan, or the steps that a result has added. Undefined if they are malformed. */
export const readStoredSteps = (json: string): ChainStep[] | undefined => decodeJson(compiled(storedStepsSchema), json);
