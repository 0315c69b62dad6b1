import { z } from 'zod';
import { durationMs } from './fields.js';
import { operation } from './operation.js';

export const stuckWorkSchema = z.object({
  id: z.string().describe('A chain, a cycle or a mission.'),
  step_id: z.string().optional().describe('The first step that waits for this reason.'),
  steps: z.number().optional().describe('How many do.'),
  reason: z.string(),
  detail: z.string(),
});
export type StuckWork = z.infer<typeof stuckWorkSchema>;

export const STUCK_SHOWN = 10;

/** `id` is how the reader is shown the chain's or mission's ID. */
export function stuckLine({ step_id, steps = 1, reason, detail }: StuckWork, id: string): string {
  const what = step_id === undefined ? id : `"${step_id}"${steps > 1 ? ` and ${steps - 1} more` : ''} of ${id}`;
  return `${what} (${reason}): ${detail}`;
}

export const UPKEEP_OPERATIONS = {
  drain: operation({
    description:
      'Take no new steps until the next start, and wait until the running ones have delivered their results.',
    input: { timeoutMs: durationMs.optional() },
    output: z.object({ running: z.number().describe('The steps that were still at work when the time was up.') }),
  }),
};
