import { z } from 'zod';
import { id, reason } from './fields.js';
import { operation } from './operation.js';

const abandonedSchema = z.object({
  id: z.string(),
  status: z.enum(['completed', 'failed', 'cancelled']).describe('A chain is cancelled, and a mission completed.'),
  reason: z.string().optional(),
  forRoom: z.boolean().describe('If false, it has ended on this node alone.'),
});
export type Abandoned = z.infer<typeof abandonedSchema>;

export const ABANDON_OPERATIONS = {
  abandon: operation({
    description:
      'End a chain or mission whose leader is out of reach. An approver or admin ends it for the room, others for themselves.',
    args: ['id', 'reason'],
    input: { id, reason },
    output: abandonedSchema,
  }),
};
