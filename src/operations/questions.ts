/** Questions that a step asks a person. */
import { z } from 'zod';
import { LIMITS } from '../protocol/limits.js';
import { epochMs, id } from './fields.js';
import { operation } from './operation.js';
import { askingShape, receiptSchema } from './shapes.js';

export const askSchema = z.strictObject(askingShape);

export const questionSchema = z.object({
  id: z.string(),
  room_id: z.string(),
  mission_id: z.string().optional(),
  chain_id: z.string(),
  step_id: z.string(),
  question: z.string(),
  choices: z.array(z.string()).optional().describe('If set, the answer must be one of these.'),
  goal: z.string(),
  description: z.string(),
  asked_by: z.string(),
  asked_at: epochMs,
  approvers: z.array(z.string()).describe('Who may answer.'),
  queued: z
    .object({ answer: z.string() })
    .optional()
    .describe("This node's answer, while it waits for an absent leader."),
});
export type Question = z.infer<typeof questionSchema>;

export const QUESTION_OPERATIONS = {
  listQuestions: operation({
    description: 'The open questions that steps have asked, oldest first.',
    scope: 'read',
    input: {},
    output: z.array(questionSchema),
  }),
  answer: operation({
    description: "Answer a step's question. Only an approver of its chain may.",
    args: ['id', 'text'],
    input: { id, text: z.string().trim().min(1, 'must not be empty').max(LIMITS.questionChars) },
    output: receiptSchema,
  }),
};
