/** The data that operations take and return. */

import { z } from 'zod';
import { researchPolicySchema, STAGES } from '../mission-kinds/research.js';
import { DECISIONS, usageShape } from '../protocol/intents.js';
import { LIMITS } from '../protocol/limits.js';
import { ON_MAX_RETRIES, planStepSchema, ROLES, STEP_KINDS, stepIdSchema } from '../rules/chain/plan.js';
import { APPROVAL_STATUSES, ATTEMPT_OUTCOMES, CHAIN_STATUSES, STEP_STATUSES } from '../rules/chain/records.js';
import { cardSchema } from '../rules/knowledge/cards.js';
import { checkedCitationsSchema } from '../rules/knowledge/citations.js';
import { findingsShape } from '../rules/knowledge/findings.js';
import { checkpointSchema } from '../rules/mission/checkpoint.js';
import { MISSION_STATUSES } from '../rules/mission/records.js';
import { jsonObjectSchema, jsonSchema } from '../values/json.js';
import { type ArtifactInput, artifactSchema, submittedArtifactSchema } from './artifacts.js';
import { epochMs } from './fields.js';
import { cardEventSchema } from './knowledge.js';
import { stuckWorkSchema } from './upkeep.js';

export const roomSchema = z.object({
  room_id: z.string(),
  name: z.string(),
  kind: z.enum(['open', 'private']),
  default: z.boolean(),
  peers: z.number().describe('How many other members are live.'),
});
export type Room = z.infer<typeof roomSchema>;

export const peerSchema = z.object({
  did: z.string(),
  name: z.string(),
  version: z.string().optional().describe('Of its release. Left out by one that is too old to say.'),
  features: z.array(z.string()).describe('Those of its release. With none, it must upgrade.'),
  capabilities: z.array(z.string()),
  concurrency: z.number().describe('How many steps it runs at once unprompted; 0 if it has no worker.'),
  holding: z.number(),
  reputation: z.number(),
  rooms: z.array(z.string()),
});
export type Peer = z.infer<typeof peerSchema>;

export const warningSchema = z.object({ code: z.string(), message: z.string(), remedy: z.string() });
export type Warning = z.infer<typeof warningSchema>;

export const waitingSchema = z.object({ reason: z.string(), detail: z.string() });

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
    }),
  ),
  result: z.object(delivered).optional(),
  reason: z.string().optional().describe('Why it failed or was skipped.'),
  waiting: waitingSchema.optional(),
});
export type Step = z.infer<typeof stepSchema>;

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
  progress: z.object({ done: z.number(), total: z.number() }),
});
export type ChainSummary = z.infer<typeof chainSummarySchema>;

export const chainSchema = chainSummarySchema.extend({
  allow_self_review: z.boolean(),
  on_max_retries: z.enum(ON_MAX_RETRIES),
  params: jsonObjectSchema.optional().describe("A JSON Schema for each of the plan's parameters."),
  args: givenValues.params.describe("The values of the plan's parameters, unless they are larger than maxMemoBytes."),
  rerun_of: z.string().optional(),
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
  attempt: z.number().describe('Counts from 1.'),
  idempotency_key: z.string().describe('The same on every attempt at this step.'),
  timeout_ms: z.number(),
  inputs: z.array(stepInputSchema),
  subjects: z.array(z.string()).optional().describe('For a review: which of the inputs it judges.'),
  feedback: z.array(z.string()).describe('Earlier errors and reviews, oldest first.'),
  previous: z.object(delivered).optional().describe('For a revision: the work to revise.'),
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

export const resultSchema = z.strictObject({
  status: z.enum(['completed', 'failed']).default('completed'),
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
  step_id: z.string().optional().describe('Left out, with chain_id, when a mission asks to go past its budget.'),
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
});
export type Approval = z.infer<typeof approvalSchema>;

export const templateSchema = z.object({
  name: z.string(),
  description: z.string(),
  steps: z.array(z.object(plannedStep)),
});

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

export const leadershipSchema = z.object({
  id: z.string().describe('Of a chain or mission.'),
  leader: z.string(),
  term: z.number().describe('It rises with each election.'),
  voters: z.array(z.string()),
  majority: z.boolean().describe('Whether a majority of the voters is in reach of this node.'),
});
export type Leadership = z.infer<typeof leadershipSchema>;

export const statusSchema = z.object({
  did: z.string(),
  name: z.string(),
  capabilities: z.array(z.string()),
  addresses: z.array(z.string()),
  rooms: z.array(roomSchema),
  active_chains: z.number(),
  leaders: z.array(leadershipSchema).describe('For each unfinished chain and mission.'),
  concurrency: z.number(),
  holding: z.array(z.object({ chain_id: z.string(), step_id: z.string() })),
  queued: z.number().describe('Acts that wait for an absent leader.'),
  draining: z.boolean().describe('Whether it takes no new steps, because it is about to stop.'),
  stuck: z.array(stuckWorkSchema).describe('Work that will not move until somebody acts or comes back.'),
  problems: z.array(z.string()).describe('Forks, quarantined logs, and rooms that have shut this node out.'),
});
export type NodeStatus = z.infer<typeof statusSchema>;

export const eventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('peer'),
    room_id: z.string(),
    did: z.string(),
    name: z.string(),
    status: z.enum(['joined', 'left']),
  }),
  z.object({ type: z.literal('chain'), ...chainSummarySchema.shape }),
  z.object({
    type: z.literal('step'),
    room_id: z.string(),
    chain_id: z.string(),
    step_id: z.string(),
    status: z.enum(STEP_STATUSES),
    assigned_to: z.string().optional(),
    attempts: z.number(),
    reason: z.string().optional().describe('Why the last attempt did not stand.'),
    parent: stepSchema.shape.parent,
    children: z.number().optional().describe('How many it has so far. Each gets an event only when it moves.'),
    fan_out: z.boolean().optional().describe('Set if its children are the items of a list.'),
  }),
  z.object({
    type: z.literal('approval'),
    room_id: z.string(),
    mission_id: z.string().optional(),
    chain_id: z.string().optional(),
    step_id: z.string().optional(),
    id: z.string(),
    action: z.string(),
    status: z.enum(APPROVAL_STATUSES),
  }),
  z.object({
    type: z.literal('mission'),
    room_id: z.string(),
    id: z.string(),
    name: z.string().optional(),
    goal: z.string(),
    status: z.enum(MISSION_STATUSES),
    cycle: z.number().describe('The latest to start.'),
    endedCycle: z.number().optional().describe('The cycle that has just ended, if one has.'),
    reason: z.string().optional(),
  }),
  cardEventSchema,
  z.object({ type: z.literal('leader'), room_id: z.string(), id: z.string(), leader: z.string() }),
  z.object({
    type: z.literal('room'),
    room_id: z.string(),
    name: z.string(),
    status: z.enum(['joined', 'left', 'rekeyed']),
  }),
  z.object({
    type: z.literal('fork'),
    room_id: z.string(),
    log: z.string(),
    seq: z.number(),
    resolved: z.boolean(),
    message: z.string(),
  }),
  /** Only from `connect()`. Whatever happened between `lost` and `restored` was missed. */
  z.object({ type: z.literal('connection'), status: z.enum(['lost', 'restored']), message: z.string() }),
  /** For the operator. After a `fatal` one the node has closed. */
  z.object({ type: z.literal('notice'), level: z.enum(['info', 'warning', 'fatal']), message: z.string() }),
]);
export type SocietyEvent = z.infer<typeof eventSchema>;
export type EventOf<Type extends SocietyEvent['type']> = Extract<SocietyEvent, { type: Type }>;
