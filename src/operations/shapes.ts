/** Chains, steps, results and approvals, as operations take and return them. */

import { z } from 'zod';
import { researchPolicySchema, STAGES } from '../mission-kinds/research.js';
import { DECISIONS, usageShape } from '../protocol/intents.js';
import { LIMITS } from '../protocol/limits.js';
import { budgetShape } from '../rules/budget/records.js';
import { ON_MAX_RETRIES, planStepSchema, ROLES, STEP_KINDS, stepIdSchema } from '../rules/chain/plan.js';
import { SKIP_CAUSES } from '../rules/chain/progress.js';
import { ATTEMPT_OUTCOMES, CHAIN_STATUSES, STEP_STATUSES } from '../rules/chain/records.js';
import { cardSchema } from '../rules/knowledge/cards.js';
import { checkedCitationsSchema } from '../rules/knowledge/citations.js';
import { findingsShape } from '../rules/knowledge/findings.js';
import { checkpointSchema } from '../rules/mission/checkpoint.js';
import { jsonObjectSchema, jsonSchema } from '../values/json.js';
import { type ArtifactInput, artifactSchema, submittedArtifactSchema } from './artifacts.js';
import { epochMs } from './fields.js';

export const warningSchema = z.object({ code: z.string(), message: z.string(), remedy: z.string() });
export type Warning = z.infer<typeof warningSchema>;

export const waitingSchema = z.object({ reason: z.string(), detail: z.string() });

export const spentSchema = z.object({
  cost: z.number().nullable().describe('In US dollars. Null if nobody has reported any.'),
  tokens: z.number().nullable(),
});

const limit = z.object({
  limit: z
    .number()
    .describe('What may be spent in all: the budget, on top of what had been spent at its last renewal.'),
  left: z.number(),
});
const reportedLimit = limit.extend({
  unreported: z.number().describe('How many attempts have ended without reporting this.'),
});
export const limitsSchema = z.object({
  steps: limit.optional(),
  cost: reportedLimit.optional(),
  tokens: reportedLimit.optional(),
});
export type Limits = z.infer<typeof limitsSchema>;

const delivered = {
  memo: z.string(),
  omitted_memo: z
    .object({ size: z.number(), cid: z.string().optional().describe('For getArtifact. A memo up to 2 KiB has none.') })
    .optional()
    .describe('Set, and memo is empty, if the memo was left out for its size.'),
  output: jsonSchema.optional(),
  omitted_output: z
    .object({
      size: z.number(),
      cid: z.string().optional().describe('For getArtifact, if it is stored whole and apart.'),
    })
    .optional()
    .describe('Set if the output was left out for its size.'),
  artifacts: z.array(artifactSchema),
  commits: z
    .object({ base: z.string(), head: z.string() })
    .optional()
    .describe('In a workspace: what its bundle holds.'),
  decision: z.enum(DECISIONS).optional(),
  findings: z.object(findingsShape).optional().describe('The cards, hypotheses and frontier that came with it.'),
  citations: checkedCitationsSchema.optional().describe("In a research mission: what the leader's check found."),
  ...usageShape,
};

/** Set on the chains and steps of a mission. */
const inMission = { mission_id: z.string().optional(), cycle: z.number().optional() };

const plannedStep = {
  step_id: z.string(),
  kind: z.enum(STEP_KINDS),
  description: z.string(),
  depends_on: z.array(z.string()),
  requirements: z
    .object({ capabilities: z.array(z.string()).optional(), min_reputation: z.number().optional() })
    .optional(),
  reviews: z.array(z.string()).optional(),
  action: z.string().optional(),
  role: z.enum(ROLES).optional(),
  edits: z.boolean().optional(),
  stage: z.enum(STAGES).optional(),
  max_retries: z.number().optional(),
  retry_delay_ms: z.number().optional(),
  timeout_ms: z.number().optional(),
  output: jsonObjectSchema.optional().describe("The JSON Schema of its result's output."),
  run: z.string().optional(),
  when: z.string().optional(),
  for_each: z.union([z.string(), z.array(jsonSchema)]).optional(),
  max_parallel: z.number().optional(),
  repeat: z.object({ until: z.string(), max: z.number() }).optional(),
  with: z.record(z.string(), z.string()).optional(),
  expands: z.boolean().optional(),
  wait_for: z.string().optional(),
  sleep: z.number().optional().describe('In milliseconds.'),
};

/** What a step has from the plan's parameters and from the fan-out around it. */
const givenValues = {
  params: jsonObjectSchema.optional().describe("The values of the plan's parameters."),
  item: jsonSchema.optional().describe('Inside a fan-out: the item that this step is for.'),
  index: z.number().optional().describe("That item's place in its list, from 0."),
};

export const stepSchema = z.object({
  ...plannedStep,
  parent: z.string().optional().describe('For a step that was added as the chain ran: the step that it is part of.'),
  group: z.boolean().optional().describe('Set if it, or each of its items or rounds, is a group of steps.'),
  item: givenValues.item.describe('On the child of a fan-out, unless it is larger than maxMemoBytes.'),
  kept: z.boolean().optional().describe('Set if a rerun kept its result from the earlier chain.'),
  status: z.enum(STEP_STATUSES),
  skip_cause: z.enum(SKIP_CAUSES).optional().describe("If it is skipped: what it counts as in the chain's progress."),
  assigned_to: z.string().optional(),
  attempts: z.number(),
  history: z.array(
    z.object({
      agent: z.string(),
      outcome: z.enum(ATTEMPT_OUTCOMES),
      decision: z.enum(DECISIONS).optional().describe("A review's verdict. Its outcome is accepted whatever that was."),
      started_at: epochMs,
      ended_at: epochMs.optional(),
      detail: z.string().optional().describe("The error, or the reviewer's feedback."),
      ...usageShape,
      transcript: z
        .object({
          size: z.number().describe('How many bytes it wrote.'),
          cid: z.string().optional().describe('For getArtifact. A short one has none.'),
        })
        .optional()
        .describe('Set if it wrote any output, which readStepOutput gives.'),
    }),
  ),
  decided_at: epochMs
    .optional()
    .describe(
      'When the leader ended it by the plan alone: by its condition, signal, sleep or children, or in a rerun.',
    ),
  last_output_at: epochMs.optional().describe('While it runs: when it last wrote any output, to within a heartbeat.'),
  result: z.object(delivered).optional(),
  spent: spentSchema.describe('By all its attempts, and by the steps inside it.'),
  reason: z.string().optional().describe('Why it failed or was skipped.'),
  waiting: waitingSchema.optional(),
});
export type Step = z.infer<typeof stepSchema>;

/** Each step is counted once at most, and a count of 0 after the first two is left out. */
export const progressSchema = z.object({
  done: z.number().describe('Steps that completed. A skipped one never counts.'),
  total: z.number(),
  denied: z.number().optional(),
  rejected: z.number().optional().describe('Whether or not they were then skipped.'),
  failed: z.number().optional().describe('Whether or not they were then skipped.'),
  skipped: z.number().optional().describe('Skipped for no fault of their own, as after a denial of an earlier step.'),
  not_taken: z.number().optional().describe('On a branch whose condition was false.'),
});

export const chainSummarySchema = z.object({
  chain_id: z.string(),
  ...inMission,
  room_id: z.string(),
  goal: z.string(),
  status: z.enum(CHAIN_STATUSES),
  leader: z.string(),
  template: z.string().optional(),
  reason: z.string().optional().describe('Why it failed or was cancelled.'),
  created_at: epochMs,
  ended_at: epochMs.optional(),
  progress: progressSchema,
  spent: spentSchema.describe('By every attempt, whether or not it stood, and by the planner.'),
  unreported: z
    .object({ cost: z.number(), tokens: z.number() })
    .describe('How many ended attempts are missing from spent.'),
});
export type ChainSummary = z.infer<typeof chainSummarySchema>;

export const chainSchema = chainSummarySchema.extend({
  allow_self_review: z.boolean(),
  on_max_retries: z.enum(ON_MAX_RETRIES),
  params: jsonObjectSchema.optional().describe("A JSON Schema for each of the plan's parameters."),
  args: givenValues.params.describe("The values of the plan's parameters, unless they are larger than maxMemoBytes."),
  workspace: z
    .object({
      repo: z.string(),
      base: z.string(),
      heads: z.array(z.string()).describe('The steps whose commits add up to the accepted work.'),
    })
    .optional(),
  rerun_of: z.string().optional(),
  planning: spentSchema.optional().describe('The part of spent that the planner used.'),
  budget: z.object(budgetShape).optional().describe('As it was given, which is what each renewal grants again.'),
  limits: limitsSchema.optional(),
  budget_request: z.string().optional().describe('The ID of its open request to go past the budget.'),
  creator: z.string().optional().describe('Who started it, if another member leads it now.'),
  steps: z.array(stepSchema),
});
export type Chain = z.infer<typeof chainSchema>;

const input = z.object({ step_id: z.string(), ...delivered });

export const stepInputSchema = input.extend({
  subjects: z.array(input).optional().describe('If this input is a review: the work that it approved.'),
});
export type StepInput = z.infer<typeof stepInputSchema>;

export const heldStepSchema = z.object({
  chain_id: z.string(),
  room_id: z.string(),
  step_id: z.string(),
  kind: z.enum(STEP_KINDS),
  goal: z.string(),
  description: z.string(),
  leader: z.string(),
  action: z.string().optional(),
  role: z.enum(ROLES).optional(),
  edits: z.boolean().optional(),
  stage: z.enum(STAGES).optional(),
  run: z.string().optional().describe('The named command that does it.'),
  output: plannedStep.output,
  expands: z.boolean().optional().describe('Its result may carry steps.'),
  part_of: z.array(z.string()).optional().describe('The descriptions of the groups around it, outermost first.'),
  ...givenValues,
  workspace: z
    .object({
      repo: z.string(),
      base: z.string(),
      path: z.string().describe('The worktree.'),
      commit: z.string().describe('What the worktree holds: the merge of the work before this step.'),
      conflicts: z.array(z.string()).describe('The files in which that work conflicts, for this step to resolve.'),
      setup_error: z.string().optional().describe('Why the set-up command failed on that work.'),
    })
    .optional(),
  attempt: z.number().describe('Counts from 1.'),
  idempotency_key: z.string().describe('The same on every attempt at this step.'),
  traceparent: z
    .string()
    .optional()
    .describe("This attempt's span, as a W3C traceparent: the parent for your own spans."),
  timeout_ms: z.number(),
  inputs: z.array(stepInputSchema),
  subjects: z.array(z.string()).optional().describe('For a review: which of the inputs it judges.'),
  feedback: z.array(z.string()).describe('Earlier errors and reviews, oldest first.'),
  previous: z.object(delivered).optional().describe('For a revision: the work to revise.'),
  so_far: z.object(delivered).optional().describe('After needs_input: the work that came with the question.'),
  answers: z
    .array(z.object({ question: z.string(), answer: z.string() }))
    .optional()
    .describe('What this step has asked and been told, oldest first.'),
  ...inMission,
  researchPolicy: researchPolicySchema.optional(),
  checkpoint: checkpointSchema.optional().describe('What the mission had learnt before this cycle.'),
  cards: z.array(cardSchema).optional().describe("The mission's latest cards, and others that bear on the step."),
});
export type HeldStep = z.infer<typeof heldStepSchema>;

export const listedStepSchema = z.object({
  chain_id: z.string(),
  step_id: z.string(),
  kind: z.enum(STEP_KINDS),
  goal: z.string(),
  description: z.string(),
  held: z.boolean(),
});
export type ListedStep = z.infer<typeof listedStepSchema>;

export const askingShape = {
  question: z.string().trim().min(1, 'must not be empty').max(LIMITS.questionChars),
  choices: z.array(z.string().trim().min(1, 'must not be empty').max(LIMITS.nameChars)).max(LIMITS.choices).optional(),
};

export const resultSchema = z.strictObject({
  status: z.enum(['completed', 'failed', 'needs_input']).default('completed'),
  question: askingShape.question.optional().describe('With needs_input: what to ask a person.'),
  choices: askingShape.choices.describe('With needs_input: the only answers that may be given.'),
  memo: z.string().default('').describe('The work itself, or what went wrong.'),
  output: jsonSchema.optional().describe("JSON, which must fit the step's schema if it has one."),
  steps: z
    .array(planStepSchema)
    .max(LIMITS.stepsPerChain)
    .optional()
    .describe('For a step that expands: its children.'),
  artifacts: z.array(submittedArtifactSchema).max(LIMITS.artifactsPerResult).default([]),
  ...findingsShape,
  ...usageShape,
});
export type StepResult = Omit<z.input<typeof resultSchema>, 'artifacts'> & { artifacts?: ArtifactInput[] };

export const verdictSchema = z.strictObject({
  decision: z.enum(DECISIONS),
  feedback: z.string().default(''),
  subjects: z.array(stepIdSchema).min(1).optional().describe('Which subjects to send back. Default: all of them.'),
  ...usageShape,
});
export type Verdict = z.input<typeof verdictSchema>;

export const receiptSchema = z.object({
  state: z.enum(['accepted', 'queued']).describe("Queued means on this node's disk, while the leader is away."),
});
export type Receipt = z.infer<typeof receiptSchema>;

export const approvalSchema = z.object({
  id: z.string(),
  room_id: z.string(),
  mission_id: z.string().optional(),
  chain_id: z.string().optional(),
  step_id: z.string().optional().describe('Left out of a request to go past a budget.'),
  action: z.string(),
  goal: z.string(),
  description: z.string(),
  run: z.string().optional().describe('The named command that does the step.'),
  details: z.string().optional().describe('What a running handler said that it is about to do.'),
  ...givenValues,
  inputs: z.array(stepInputSchema),
  asked_by: z.string(),
  asked_at: epochMs,
  approvers: z.array(z.string()),
  reason: z.string().optional().describe('Why it is asked again.'),
  queued: z
    .object({ status: z.enum(['approved', 'denied']), reason: z.string().optional() })
    .optional()
    .describe("This node's verdict, while it waits for an absent leader."),
});
export type Approval = z.infer<typeof approvalSchema>;

export const templateSchema = z.object({
  name: z.string(),
  description: z.string(),
  steps: z.array(z.object(plannedStep)),
});
