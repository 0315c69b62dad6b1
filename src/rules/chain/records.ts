/**
 * The tables of a chain's doc. Records are immutable values, replaced whole. Unknown fields are dropped, not refused,
 * so that a later release can add some.
 */

import { z } from 'zod';
import { didSchema } from '../../identity/did.js';
import { countSchema, hashSchema } from '../../protocol/codec.js';
import { gatesSchema, timeSchema } from '../../protocol/commit.js';
import { artifactRefSchema, contentSchema, valueContentSchema } from '../../protocol/content.js';
import { DECISIONS, questionShape, usageShape } from '../../protocol/intents.js';
import { transcriptSchema } from '../../protocol/output.js';
import { signedSchema } from '../../protocol/signed.js';
import { workspaceSchema } from '../../protocol/workspace.js';
import { APPROVAL_STATUSES, BUDGET_TABLES, budgetShape, renewalShape } from '../budget/records.js';
import type { ChangeOf } from '../tables.js';
import { ON_MAX_RETRIES } from './plan.js';

export const CHAIN_STATUSES = ['open', 'running', 'completed', 'failed', 'cancelled'] as const;

export const STEP_STATUSES = [
  'pending',
  'claimed',
  'executing',
  'submitted',
  'reviewed',
  'completed',
  'failed',
  'rejected',
  'skipped',
  'cancelled',
] as const;

export const ATTEMPT_OUTCOMES = [
  'running',
  /** Delivered, and waiting for its reviews. */
  'submitted',
  'accepted',
  'failed',
  'timed_out',
  'rejected',
  'revision_requested',
  /** The lease ran out. Its result still counts if it comes before the next grant. */
  'lost',
  /** The lease ran out, and the result came only after the next grant. */
  'superseded',
  'released',
  /** A grant for which the agent had no free slot. It is not counted as an attempt. */
  'handed_back',
  /** Ended by the leader through no fault of the agent's: the chain ended, or the work under review changed. */
  'withdrawn',
  /** It ended with a question, and the step runs again once that is answered. */
  'needs_input',
] as const;

/** The outcomes of which a step's later attempts are told, as feedback. */
export const SETBACKS: readonly string[] = [
  'failed',
  'timed_out',
  'rejected',
  'revision_requested',
  'lost',
  'superseded',
] satisfies AttemptOutcome[];
export const FEEDBACK_KEPT = 10;

export const QUESTION_STATUSES = ['open', 'answered', 'withdrawn'] as const;

const header = z.object({
  goal: z.string(),
  /** The plan's steps, as JSON. */
  plan: contentSchema,
  template: z.string().optional(),
  /** Both JSON: the schemas of the plan's parameters, and their values with defaults filled in. */
  params: contentSchema.optional(),
  args: valueContentSchema.optional(),
  /** The chain that this one runs again, and as JSON the results that it may keep. */
  rerun: z.object({ of: z.string(), from: z.string().optional(), offers: contentSchema }).optional(),
  budget: z.object(budgetShape).optional(),
  workspace: workspaceSchema.optional(),
  allow_self_review: z.boolean(),
  on_max_retries: z.enum(ON_MAX_RETRIES),
  /** An escalated step asks the approvers whether to retry it. */
  asks_to_retry: z.boolean().optional(),
  team: z.array(didSchema).optional(),
  /** The creator, followed by the agents that it trusted. Unset if it trusted everyone. */
  trust: z.array(didSchema).optional(),
  lease_ms: countSchema.min(1),
  created_at: timeSchema,
});

/** For a cycle of a mission that has been updated: these in place of the charter's and the header's. */
const terms = z.object({ approvers: z.array(didSchema), gates: gatesSchema, team: z.array(didSchema).optional() });

const progress = z.object({
  status: z.enum(CHAIN_STATUSES),
  reason: z.string().optional(),
  ended_at: timeSchema.optional(),
});

/** `planning` is what the leader's planner used to make the plan. */
const account = z.object({ planning: z.object(usageShape).optional(), ...renewalShape });

const step = z.object({
  status: z.enum(STEP_STATUSES),
  /** The number of the latest grant, and so the fencing token. */
  grant: countSchema,
  attempts: countSchema,
  /** The agent that holds the step, or whose result currently counts. */
  agent: didSchema.optional(),
  /** Earlier agents whose work the present attempt revises. They count as its authors too. */
  coauthors: z.array(didSchema).optional(),
  failures: countSchema.optional(),
  revisions: countSchema.optional(),
  losses: countSchema.optional(),
  questions: countSchema.optional(),
  /** Approvals are good for one round. A new one starts when an approved action may have been carried out. */
  round: countSchema.optional(),
  /** By the leader's wall clock. */
  not_before: countSchema.optional(),
  /** Its result is final, but its dependants still wait for the steps that the result gave. */
  is_expanding: z.boolean().optional(),
  reason: z.string().optional(),
});

const attempt = z.object({
  agent: didSchema,
  /** Which run of the agent's process the grant is for. */
  boot: z.string(),
  /** The ID of a standing claim, or of an act. */
  claim: hashSchema,
  standing: z.boolean(),
  outcome: z.enum(ATTEMPT_OUTCOMES),
  started_at: timeSchema,
  ended_at: timeSchema.optional(),
  detail: z.string().optional(),
  /** The key of the review's result that sent this attempt back. */
  judged_by: z.string().optional(),
  /** It has waited for the answer to a question. */
  has_asked: z.boolean().optional(),
});

/** What one attempt delivered, copied from its act and never rewritten. A review's memo is its feedback. */
const result = z.object({
  act: hashSchema,
  memo: contentSchema,
  artifacts: z.array(artifactRefSchema),
  decision: z.enum(DECISIONS).optional(),
  findings: contentSchema.optional(),
  output: valueContentSchema.optional(),
  steps: valueContentSchema.optional(),
  /** JSON, written by the leader: what it found when it looked up the citations in `findings`. */
  citations: contentSchema.optional(),
  ...usageShape,
});

const approval = z.object({
  step: z.string(),
  action: z.string(),
  /** The digest of the step's inputs. */
  inputs: hashSchema,
  details: contentSchema,
  /** 0 is the gate before the step, or with details a request to retry it. Requests by its handler count from 1. */
  occurrence: countSchema,
  round: countSchema,
  status: z.enum(APPROVAL_STATUSES),
  asked_by: didSchema,
  asked_at: timeSchema,
  /** Why it is asked again, or why it was denied. */
  reason: z.string().optional(),
  decided_by: didSchema.optional(),
  act: hashSchema.optional(),
});

const question = z.object({
  ...questionShape,
  status: z.enum(QUESTION_STATUSES),
  /** The latest to ask it. Both are unset if it was asked only on a branch that lost a fork. */
  grant: countSchema.optional(),
  asked_by: didSchema.optional(),
  asked_at: timeSchema,
  /** Orders the questions of one step, which a doc does not. */
  number: countSchema,
  answer: z.string().optional(),
  answered_by: didSchema.optional(),
  act: hashSchema.optional(),
});

/** A result or verdict of a branch that lost a fork, for which its step had no place. */
const superseded = z.object({ step: z.string(), agent: didSchema, detail: z.string(), at: timeSchema });

export const DECISION_TYPES = [
  /** Its condition holds, or a rerun has no result to keep for it, so an agent may take it. */
  'pass',
  /** Its condition is false, or all that it follows or reviews was skipped. */
  'skip',
  /** A rerun gave it its earlier result. */
  'keep',
  /** It got its children or its first round, or began to wait. */
  'start',
  'round',
  'finish',
  /** A denial or a skipped review among its children stops what builds on it. */
  'stop',
  'fail',
] as const;

/** What the leader made of a step by the plan alone. Never rewritten. */
const decision = z.object({
  step: z.string(),
  type: z.enum(DECISION_TYPES),
  at: timeSchema,
  /** JSON: the items of a fan-out, the parameters of a plan that a group uses, or the steps that a result gave. */
  value: contentSchema.optional(),
  /** Which of the signals of its name the step waits for, took or could not use. They count from 1. */
  signal: countSchema.optional(),
  cause: z.enum(['denied', 'skipped']).optional(),
});

const signal = z.object({
  name: z.string(),
  data: valueContentSchema.optional(),
  key: z.string().optional(),
  act: hashSchema,
  by: didSchema,
});

export const CHAIN_TABLES = {
  /** One record each, under the key `ONLY`. */
  header,
  progress,
  terms,
  account,
  ...BUDGET_TABLES,
  /** By their IDs. */
  standing_claims: signedSchema,
  /** By step ID. A step with no record is `UNTOUCHED`. */
  steps: step,
  /** All by `grantKey`. */
  attempts: attempt,
  results: result,
  transcripts: transcriptSchema,
  /** By approval ID. */
  approvals: approval,
  /** By question ID. */
  questions: question,
  /** By act ID. */
  superseded,
  /** Both by their number in the order of writing, from 1. */
  decisions: decision,
  signals: signal,
};

export type ChainChange = ChangeOf<typeof CHAIN_TABLES>;
export type ChainHeader = z.infer<typeof header>;
export type AccountRecord = z.infer<typeof account>;
export type ChainProgress = z.infer<typeof progress>;
export type StepRecord = z.infer<typeof step>;
export type AttemptRecord = z.infer<typeof attempt>;
export type ResultRecord = z.infer<typeof result>;
export type ApprovalRecord = z.infer<typeof approval>;
export type QuestionRecord = z.infer<typeof question>;
export type SupersededRecord = z.infer<typeof superseded>;
export type DecisionRecord = z.infer<typeof decision>;
export type SignalRecord = z.infer<typeof signal>;
export type ChainStatus = ChainProgress['status'];
export type StepStatus = StepRecord['status'];
export type AttemptOutcome = AttemptRecord['outcome'];

export const UNTOUCHED: StepRecord = { status: 'pending', grant: 0, attempts: 0 };

export function grantKey(stepId: string, grant: number): string {
  return `${grant}:${stepId}`;
}

export function parseGrantKey(key: string): { step: string; grant: number } {
  const colon = key.indexOf(':');
  return { step: key.slice(colon + 1), grant: Number(key.slice(0, colon)) };
}

export function withCitations(changes: readonly ChainChange[], citations: ResultRecord['citations']): ChainChange[] {
  return changes.map((change) =>
    citations && change.table === 'results' ? { ...change, value: { ...change.value, citations } } : change,
  );
}

/** A status that a later release added counts as an ending only if it comes with the time of one. */
export const hasEnded = ({ status, ended_at }: Pick<ChainProgress, 'status' | 'ended_at'>): boolean =>
  status !== 'open' && status !== 'running' && (ended_at !== undefined || CHAIN_STATUSES.includes(status));
const INTERRUPTIONS: readonly AttemptOutcome[] = ['needs_input', 'lost', 'superseded', 'released'];
/** An attempt that ended over the wait for an answer costs no step of a budget. */
export const isFree = (attempt: AttemptRecord | undefined): boolean =>
  attempt?.has_asked === true && INTERRUPTIONS.includes(attempt.outcome);
export const isHeld = (status: StepStatus): boolean => status === 'claimed' || status === 'executing';
export const isUnderReview = (status: StepStatus): boolean => status === 'submitted' || status === 'reviewed';
export const isDone = (status: StepStatus): boolean => status === 'completed' || status === 'skipped';
/** Done, along with any steps that its result gave. */
export const isSettled = ({ status, is_expanding }: StepRecord): boolean => isDone(status) && !is_expanding;
export const isStuck = (status: StepStatus): boolean => status === 'failed' || status === 'rejected';
