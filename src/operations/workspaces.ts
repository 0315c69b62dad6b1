import { z } from 'zod';
import { stepIdSchema } from '../rules/chain/plan.js';
import { id } from './fields.js';
import { operation } from './operation.js';
import { warningSchema } from './shapes.js';

export const WORKSPACE_OPERATIONS = {
  checkoutChain: operation({
    description: "Put a chain's accepted commits on a branch of this node's repository. No working file changes.",
    args: ['chain_id'],
    input: {
      chain_id: id,
      branch: z.string().min(1).max(255),
      step: stepIdSchema.optional().describe('Take only the work up to the end of this step.'),
      force: z.boolean().optional().describe('Move the branch if it exists.'),
    },
    output: z.object({
      repo: z.string(),
      path: z.string(),
      branch: z.string(),
      base: z.string(),
      commit: z.string(),
      warnings: z.array(warningSchema),
    }),
  }),
};
