/** What waits for a person, and what people have decided. */
import { z } from 'zod';
import { epochMs, id, room } from './fields.js';
import { operation } from './operation.js';
import { pagingShape } from './paging.js';
import { questionSchema } from './questions.js';
import { approvalSchema } from './shapes.js';

const common = {
  key: z.string().describe('It stays the same while this waits. A request that is made again gets another.'),
  since: epochMs,
  mine: z.boolean().describe('Whether it is for this node to act on.'),
};

const inboxStepSchema = z.object({
  kind: z.enum(['review', 'escalated']),
  ...common,
  ...questionSchema.pick({ room_id: true, mission_id: true, chain_id: true, step_id: true }).shape,
  ...questionSchema.pick({ goal: true, description: true }).shape,
  reason: z.string().optional().describe('Why an escalated step has stopped.'),
});
export type InboxStep = z.infer<typeof inboxStepSchema>;

const inboxEntrySchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('approval'), ...common, ...approvalSchema.shape }),
  z.object({ kind: z.literal('question'), ...common, ...questionSchema.shape }),
  inboxStepSchema,
]);
export type InboxEntry = z.infer<typeof inboxEntrySchema>;

const decidedApprovalSchema = z.object({
  ...approvalSchema.pick({ id: true, room_id: true, mission_id: true, chain_id: true, step_id: true }).shape,
  ...approvalSchema.pick({ action: true, goal: true, asked_at: true }).shape,
  status: z.enum(['approved', 'denied']),
  decided_by: z.string(),
  decided_at: epochMs.optional().describe("By the leader's clock. Unknown if its commit was pruned."),
  reason: z.string().optional().describe('Why it was denied.'),
});
export type DecidedApproval = z.infer<typeof decidedApprovalSchema>;

export const INBOX_OPERATIONS = {
  getInbox: operation({
    description:
      "Open approvals and questions, escalated steps, and reviews that no worker can take. This node's come first, oldest first.",
    scope: 'read',
    input: {
      limit: z.int().min(1).default(25).describe('At most this many entries.'),
      maxMemoBytes: z.int().min(0).optional().describe('Leave out memos and artifacts larger than this.'),
    },
    output: z.object({
      entries: z.array(inboxEntrySchema),
      more: z.array(z.string()).describe('The keys of those past the limit.'),
    }),
  }),
  countInbox: operation({
    description: 'How many entries of the inbox this node has still to act on.',
    scope: 'read',
    input: {},
    output: z.object({ count: z.number() }),
  }),
  listApprovalHistory: operation({
    description: 'The requests that were approved or denied, with who decided, when and why, oldest first.',
    scope: 'read',
    input: {
      room: room.optional(),
      status: decidedApprovalSchema.shape.status.optional(),
      ...pagingShape(id.describe('The id that ended the page before.'), 'action, step, goal, reason, approver or IDs'),
    },
    output: z.array(decidedApprovalSchema),
  }),
};
