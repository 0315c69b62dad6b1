/** Every public operation, declared once. The SDK, the HTTP API and the command line are all made from this table. */

import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { artifactCidSchema } from '../protocol/content.js';
import { goWith, notBoth } from '../protocol/keywords.js';
import { LIMITS } from '../protocol/limits.js';
import { chainStepsSchema } from '../rules/chain/chain-step.js';
import { goalSchema, nameSchema, planSettingsShape, planWorkspaceSchema, stepIdSchema } from '../rules/chain/plan.js';
import { CHAIN_STATUSES } from '../rules/chain/records.js';
import { jsonObjectSchema, jsonSchema } from '../values/json.js';
import { paramsSchema } from '../values/params.js';
import { ABANDON_OPERATIONS } from './abandon.js';
import { auditEntrySchema, verificationSchema } from './audit.js';
import { durationMs, id, reason, room } from './fields.js';
import { INBOX_OPERATIONS } from './inbox.js';
import { KNOWLEDGE_OPERATIONS } from './knowledge.js';
import { MEMBER_OPERATIONS } from './members.js';
import { MISSION_OPERATIONS } from './missions.js';
import { operation } from './operation.js';
import { OUTPUT_OPERATIONS } from './output.js';
import { pagingShape } from './paging.js';
import { PRUNING_OPERATIONS } from './pruning.js';
import { QUESTION_OPERATIONS } from './questions.js';
import { RECOVERY_OPERATIONS } from './recovery.js';
import { ROOM_OPERATIONS } from './rooms.js';
import { SEARCH_OPERATIONS } from './search.js';
import * as shapes from './shapes.js';
import { leadershipSchema, statusSchema } from './status.js';
import { STEERING_OPERATIONS } from './steering.js';
import { SWARM_OPERATIONS } from './swarm.js';
import { UPKEEP_OPERATIONS } from './upkeep.js';
import { WORKSPACE_OPERATIONS } from './workspaces.js';

const step = {
  step_id: stepIdSchema,
  chain_id: id.optional().describe('Needed only when several chains have a step of that ID.'),
};

const maxMemoBytes = z
  .int()
  .min(0)
  .optional()
  .describe('Leave out memos and artifacts larger than this. Fetch each with getArtifact.');

const newChainSchema = shapes.chainSchema.extend({ warnings: z.array(shapes.warningSchema) });

export const OPERATIONS = {
  getStatus: operation({
    description: 'This node: its identity, rooms, held steps and problems.',
    scope: 'read',
    input: {},
    output: statusSchema,
  }),

  ...ROOM_OPERATIONS,
  ...MEMBER_OPERATIONS,

  summon: operation({
    description: 'Start a chain, led by this node, from a list of steps or a template.',
    input: {
      goal: goalSchema,
      room: room.optional(),
      steps: chainStepsSchema.optional(),
      template: nameSchema.optional(),
      params: paramsSchema.optional().describe('A JSON Schema for each parameter. One with no default is required.'),
      args: jsonObjectSchema.optional().describe('The values of those parameters.'),
      workspace: planWorkspaceSchema.optional(),
      key: nameSchema.optional().describe('A second call from this node with the same key returns the first chain.'),
      ...planSettingsShape,
    },
    together: notBoth('steps', 'template'),
    output: newChainSchema,
  }),
  rerunChain: operation({
    description: 'Start a new chain, led by this node, that keeps the completed results of one that has ended.',
    args: ['chain_id'],
    input: {
      chain_id: id,
      from: stepIdSchema.optional().describe('Do this step again too, and all that follows it.'),
      args: jsonObjectSchema.optional().describe('New values for some of its parameters.'),
      deputies: planSettingsShape.deputies,
      budget: planSettingsShape.budget.describe('Limits that replace those of the earlier chain. The others stay.'),
    },
    output: newChainSchema,
  }),
  getChain: operation({
    description: 'A chain with every step, its result and why it waits.',
    scope: 'read',
    args: ['chain_id'],
    input: { chain_id: id, maxMemoBytes },
    output: shapes.chainSchema,
  }),
  listChains: operation({
    description: 'Summaries of chains, oldest first.',
    scope: 'read',
    input: {
      room: room.optional(),
      status: z.enum(CHAIN_STATUSES).optional(),
      ...pagingShape(id.describe('The chain_id that ended the page before.'), 'goal, reason, template or ID'),
    },
    output: z.array(shapes.chainSummarySchema),
  }),
  waitForChain: operation({
    description: 'Wait until a chain has completed, failed or been cancelled, even one not yet heard of.',
    scope: 'read',
    args: ['chain_id'],
    input: { chain_id: id, timeoutMs: durationMs.optional(), maxMemoBytes },
    waits: 'timeoutMs',
    output: shapes.chainSchema,
  }),
  cancelChain: operation({
    description: 'Cancel a chain and stop its running steps. Only its leader and approvers may.',
    args: ['chain_id', 'reason'],
    input: { chain_id: id, reason, maxMemoBytes },
    output: shapes.chainSchema,
  }),
  signalChain: operation({
    description: 'Send the signal that a step waits for, or will. Only the leader and approvers of its chain may.',
    args: ['chain_id', 'name', 'data'],
    input: {
      chain_id: id,
      name: nameSchema,
      data: jsonSchema.optional().describe("It becomes the step's output."),
      key: nameSchema.optional().describe('A second signal with the same name and key does nothing.'),
    },
    output: shapes.receiptSchema,
  }),
  retryStep: operation({
    description: 'Give a failed or escalated step a fresh set of retries. The chain runs again.',
    args: ['step_id'],
    input: { ...step, maxMemoBytes },
    output: shapes.chainSchema,
  }),
  skipStep: operation({
    description: 'Go on without a failed or escalated step, or one that waits for an answer. The chain runs again.',
    args: ['step_id'],
    input: { ...step, maxMemoBytes },
    output: shapes.chainSchema,
  }),
  listTemplates: operation({
    description: 'The built-in plans.',
    scope: 'read',
    input: {},
    output: z.array(shapes.templateSchema),
  }),

  getPendingSteps: operation({
    description: 'The steps this agent holds, after claiming more until it holds `max`. Each has all it needs.',
    scope: 'work',
    input: {
      max: z.int().min(1).max(LIMITS.concurrency).default(1),
      waitMs: durationMs.default(0).describe('How long to wait if there is none.'),
    },
    waits: 'waitMs',
    output: z.array(shapes.heldStepSchema),
  }),
  listSteps: operation({
    description: 'The steps this agent holds or could claim now. It claims nothing.',
    scope: 'read',
    input: {},
    output: z.array(shapes.listedStepSchema),
  }),
  claimStep: operation({
    description: 'Claim one step by its ID.',
    scope: 'work',
    args: ['step_id'],
    input: step,
    output: shapes.heldStepSchema,
  }),
  submitStep: operation({
    description: 'Deliver the result of a held step, or report that it failed or needs an answer to a question.',
    scope: 'work',
    args: ['step_id'],
    input: { ...step, ...shapes.resultSchema.shape },
    together: {
      ...goWith(['question', 'choices'], 'status', ['needs_input', 'failed']),
      if: { properties: { status: { enum: ['completed', 'failed'] } } },
      else: { required: ['question'] },
    },
    output: shapes.receiptSchema,
  }),
  reviewStep: operation({
    description: 'Give the verdict of a held review step.',
    scope: 'work',
    args: ['step_id'],
    input: { ...step, ...shapes.verdictSchema.shape },
    output: shapes.receiptSchema,
  }),
  releaseStep: operation({
    description: 'Give a held step back for another agent to take. It costs no retry.',
    scope: 'work',
    args: ['step_id'],
    input: {
      ...step,
      lost: z
        .boolean()
        .optional()
        .describe('Its holder crashed. That counts as a lost lease, and the fourth fails the step.'),
    },
    output: shapes.receiptSchema,
  }),
  getArtifact: operation({
    description: 'The text of an artifact or of an omitted memo, fetched from the room if this node lacks it.',
    scope: 'read',
    args: ['cid'],
    input: { cid: artifactCidSchema },
    output: z.object({ cid: z.string(), size: z.number(), content: z.string() }),
  }),

  listApprovals: operation({
    description: 'The open requests for approval, each with the inputs that it covers.',
    scope: 'read',
    input: { maxMemoBytes },
    output: z.array(shapes.approvalSchema),
  }),
  approve: operation({
    description: 'Approve one action with its exact inputs. Only an approver may.',
    args: ['id'],
    input: { id },
    output: shapes.receiptSchema,
  }),
  deny: operation({
    description: 'Deny a request, which skips its step and what depends on it.',
    args: ['id', 'reason'],
    input: { id, reason },
    output: shapes.receiptSchema,
  }),

  ...INBOX_OPERATIONS,
  ...QUESTION_OPERATIONS,
  ...OUTPUT_OPERATIONS,
  ...MISSION_OPERATIONS,
  ...SEARCH_OPERATIONS,
  ...KNOWLEDGE_OPERATIONS,
  ...SWARM_OPERATIONS,
  ...PRUNING_OPERATIONS,
  ...ABANDON_OPERATIONS,
  ...STEERING_OPERATIONS,
  ...RECOVERY_OPERATIONS,
  ...UPKEEP_OPERATIONS,
  ...WORKSPACE_OPERATIONS,

  getWarnings: operation({
    description: 'The agents, capabilities, commands, repository or voters that a chain or mission lacks now.',
    scope: 'read',
    args: ['id'],
    input: { id },
    output: z.array(shapes.warningSchema),
  }),
  handOver: operation({
    description: 'Give a chain or mission that this node leads to another member, who must agree.',
    args: ['id', 'did'],
    input: { id, did: didSchema },
    output: leadershipSchema,
  }),
  auditLog: operation({
    description: 'Who signed what, in order.',
    scope: 'read',
    args: ['id'],
    input: { id },
    output: z.array(auditEntrySchema),
  }),
  verify: operation({
    description: 'Check the signatures, links and guarantees of a history from its commits alone.',
    scope: 'read',
    args: ['id'],
    input: { id },
    output: verificationSchema,
  }),
  exportLog: operation({
    description: 'A history as the text of a file that anyone can verify offline.',
    scope: 'read',
    args: ['id'],
    input: { id },
    output: z.object({ id: z.string(), text: z.string() }),
  }),
};

export type Operations = typeof OPERATIONS;
export type OperationName = keyof Operations;
export type InputOf<Name extends OperationName> = z.output<Operations[Name]['input']>;
export type OutputOf<Name extends OperationName> = z.output<Operations[Name]['output']>;
