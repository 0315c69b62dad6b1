/** Reading what a step's attempts write. */
import { z } from 'zod';
import { stepIdSchema } from '../rules/chain/plan.js';
import { durationMs, id } from './fields.js';
import { operation } from './operation.js';

export const stepOutputSchema = z.object({ attempt: z.number().describe('Counts from 1.'), text: z.string() });
export type StepOutput = z.infer<typeof stepOutputSchema>;

export const followedStepSchema = z.strictObject({
  step_id: stepIdSchema,
  chain_id: id.optional().describe('Needed only when several running chains have a step of that ID.'),
});

export const OUTPUT_OPERATIONS = {
  readStepOutput: operation({
    description: "A page of what a step's attempts have written, whether they still run or have ended.",
    scope: 'read',
    args: ['step_id'],
    input: {
      ...followedStepSchema.shape,
      cursor: z
        .string()
        .regex(/^\d{1,15}\.\d{1,15}\.\d{1,16}$/, 'expected the cursor of an earlier page')
        .optional()
        .describe('From the page before, whose chain_id must be given too.'),
      waitMs: durationMs.default(0).describe('How long to wait if there is nothing new.'),
    },
    together: { dependentRequired: { cursor: ['chain_id'] } },
    waits: 'waitMs',
    output: z.object({
      chain_id: z.string(),
      output: z.array(stepOutputSchema),
      cursor: z.string(),
      state: z
        .enum(['more', 'current', 'ended'])
        .describe('more: another page is ready. current: the step may yet write. ended: this is all.'),
    }),
  }),
};
