/** The checker's own reading of a chain's records: the fields that the guarantees rest on, and no defaults. */

import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { countSchema } from '../protocol/codec.js';
import { artifactRefSchema, contentSchema } from '../protocol/content.js';
import { DECISIONS } from '../protocol/intents.js';
import { workspaceSchema } from '../protocol/workspace.js';

const text = z.string();

const amount = z.number().optional();

export const budgetSchema = z.object({ maxSteps: amount, maxCost: amount, maxTokens: amount }).optional();

export const RECORDS = {
  // Headers and results keep their unknown fields, because no part of them may be rewritten.
  header: z.looseObject({
    goal: text,
    plan: contentSchema,
    params: contentSchema.optional(),
    args: contentSchema.optional(),
    rerun: z.looseObject({ of: text, offers: contentSchema }).optional(),
    budget: budgetSchema,
    workspace: workspaceSchema.loose().optional(),
    allow_self_review: z.boolean(),
    on_max_retries: text,
    asks_to_retry: z.boolean().optional(),
    team: z.array(text).optional(),
  }),
  progress: z.object({
    status: z.enum(['open', 'running', 'completed', 'failed', 'cancelled']),
    reason: text.optional(),
  }),
  claims: z.object({ act: text, capabilities: z.array(text) }),
  steps: z.object({
    status: z.enum([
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
    ]),
    grant: countSchema,
    agent: didSchema.optional(),
    losses: countSchema.optional(),
    round: countSchema.optional(),
    is_expanding: z.boolean().optional(),
    reason: text.optional(),
  }),
  attempts: z.object({
    agent: didSchema,
    claim: text,
    standing: z.boolean(),
    outcome: z.enum([
      'running',
      'submitted',
      'accepted',
      'failed',
      'timed_out',
      'rejected',
      'revision_requested',
      'lost',
      'superseded',
      'released',
      'handed_back',
      'withdrawn',
      'needs_input',
    ]),
    detail: text.optional(),
    has_asked: z.boolean().optional(),
  }),
  results: z.looseObject({
    act: text,
    memo: contentSchema,
    artifacts: z.array(artifactRefSchema),
    decision: z.enum(DECISIONS).optional(),
    findings: contentSchema.optional(),
    output: contentSchema.optional(),
    steps: contentSchema.optional(),
    cost: z.number().optional(),
    tokens: z.number().optional(),
  }),
  approvals: z.object({
    step: text,
    action: text,
    inputs: text,
    details: contentSchema,
    occurrence: countSchema,
    round: countSchema,
    status: z.enum(['open', 'approved', 'denied', 'withdrawn']),
    reason: text.optional(),
    decided_by: text.optional(),
    act: text.optional(),
  }),
  questions: z.object({
    step: text,
    inputs: text,
    question: text,
    choices: z.array(text).optional(),
    occurrence: countSchema,
    status: z.enum(['open', 'answered', 'withdrawn']),
    grant: countSchema.optional(),
    asked_by: text.optional(),
    answer: text.optional(),
    answered_by: text.optional(),
    act: text.optional(),
  }),
  decisions: z.object({
    step: text,
    type: z.enum(['pass', 'skip', 'keep', 'start', 'round', 'finish', 'stop', 'fail']),
    at: countSchema,
    value: contentSchema.optional(),
    signal: countSchema.optional(),
    cause: z.enum(['denied', 'skipped']).optional(),
  }),
  requests: z.object({
    details: text,
    status: z.enum(['open', 'approved', 'denied', 'withdrawn']),
    decided_by: text.optional(),
    act: text.optional(),
  }),
  usage: z.object({ act: text, cost: amount, tokens: amount }),
  superseded_usage: z.object({ step: text, cost: amount, tokens: amount }),
  signals: z.object({ name: text, data: contentSchema.optional(), key: text.optional(), act: text, by: text }),
};

export type Table = keyof typeof RECORDS;
export type RecordOf<Name extends Table> = z.infer<(typeof RECORDS)[Name]>;
export type Status = RecordOf<'steps'>['status'];
export type Outcome = RecordOf<'attempts'>['outcome'];

/** The key of the header and of the progress. */
export const ONLY = 'only';

export const UNTOUCHED: RecordOf<'steps'> = { status: 'pending', grant: 0 };

export const keyOf = ({ step, grant }: { step: string; grant: number }): string => `${grant}:${step}`;

/** A kept result is under its step's first grant, or like any signal's under none. */
export const keptKeyOf = ({ id, form }: { id: string; form: string }): string =>
  keyOf({ step: id, grant: form === 'agent' ? 1 : 0 });

export function parseKey(key: string): { step: string; grant: number } | undefined {
  const [, grant, step] = /^([1-9]\d{0,14}):(.*)$/s.exec(key) ?? [];
  return step === undefined ? undefined : { step, grant: Number(grant) };
}

/** A gate has no details, and a handler's requests count from 1. */
export const isGate = ({ occurrence, details }: RecordOf<'approvals'>): boolean => occurrence === 0 && details === '';
export const isRequestToRetry = ({ occurrence, details }: RecordOf<'approvals'>): boolean =>
  occurrence === 0 && details !== '';

export const isHeld = (status: Status): boolean => status === 'claimed' || status === 'executing';
export const isDone = (status: Status): boolean => status === 'completed' || status === 'skipped';
export const isStuck = (status: Status): boolean => status === 'failed' || status === 'rejected';
export const showsResult = (status: Status): boolean =>
  status === 'submitted' || status === 'reviewed' || status === 'completed';

/** Whether an attempt costs a step of a budget. One that was handed back or that ended over a question does not. */
export function isCharged(attempt: RecordOf<'attempts'> | undefined): boolean {
  if (!attempt || attempt.outcome === 'handed_back') return false;
  return !attempt.has_asked || !['needs_input', 'lost', 'superseded', 'released'].includes(attempt.outcome);
}

const SETBACKS: readonly (Outcome | undefined)[] = ['failed', 'timed_out', 'rejected', 'revision_requested', 'lost'];

/** An outcome that can leave a step out of retries. */
export const isSetback = (outcome: Outcome | undefined): boolean => SETBACKS.includes(outcome);
