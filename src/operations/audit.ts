/** What reading and verifying a log return. */
import { z } from 'zod';
import { epochMs } from './fields.js';

export const auditEntrySchema = z.object({
  seq: z.number().describe('The commit that holds it.'),
  time: epochMs,
  type: z.string().describe("An act's type, such as claim or submit, or a decision of the leader's, such as grant."),
  by: z.string().describe('Who signed it.'),
  chain_id: z.string().optional(),
  step_id: z.string().optional(),
  detail: z.string().optional(),
  act: z.string().optional(),
  commit: z.string(),
});
export type AuditEntry = z.infer<typeof auditEntrySchema>;

export const verificationSchema = z.object({
  ok: z.boolean(),
  problems: z.array(z.string()),
  inconclusive: z
    .boolean()
    .optional()
    .describe('Set if no fault was found, but the log needs a later release to check it.'),
  from: z
    .object({ commit: z.number(), cycle: z.number().optional(), signed_by: z.string() })
    .optional()
    .describe('Set if earlier commits were pruned: the first that was checked, and who signed the snapshot before it.'),
});
export type Verification = z.infer<typeof verificationSchema>;
