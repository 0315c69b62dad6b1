/** The checks on what a caller gives a mission. */

import type { LanguageModel } from 'ai';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { WorkContext, WorkOutcome } from '../../operations/engine.js';
import type { Question } from '../../operations/questions.js';
import type { Approval, HeldStep } from '../../operations/shapes.js';
import { LIMITS } from '../../protocol/limits.js';
import { goalSchema, plainStepSchema, planStepSchema, stepIdSchema } from '../../rules/chain/plan.js';

/** What a mission's executors and hooks share. */
export type Session = Record<string, unknown>;
export type Executor = (
  step: HeldStep,
  context: WorkContext & { session: Session },
) => WorkOutcome | Promise<WorkOutcome>;
/** `signal` aborts when the run ends, and the answer is no longer wanted. */
export type Approver = (request: Approval, context: { signal: AbortSignal }) => boolean | Promise<boolean>;
export type Answerer = (question: Question, context: { signal: AbortSignal }) => string | Promise<string>;

export const MISSION_HOOKS = ['onMissionStart', 'onMissionPlanned', 'onMissionDone'] as const;
export const STEP_HOOKS = ['onStepStart', 'onStepDone', 'onStepFailed', 'onRetry'] as const;

export const isPlainObject = (value: unknown): value is Session =>
  typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
const hasMethod = (value: unknown, name: string): boolean => typeof Object(value)[name] === 'function';
const isFunction = (value: unknown): boolean => typeof value === 'function';
const isModel = (value: unknown) => (typeof value === 'string' ? value.trim() !== '' : hasMethod(value, 'doGenerate'));

const hook = z.custom<(...args: unknown[]) => unknown>(isFunction, 'must be a function').optional();
const action = z.enum(['retry', 'skip', 'replan', 'abort', 'escalate']);
export type StallAction = z.output<typeof action>;
export const actionsSchema = z.strictObject({ onToolFailure: action, onStepTimeout: action, onMaxRetries: action });
export const sessionSchema = z.custom<Session>(isPlainObject, 'must be a plain object');

const executor = z.custom<unknown>(
  (value) => isFunction(value) || isModel(value) || hasMethod(value, 'generate') || hasMethod(value, 'stepSummary'),
  'must be a function, a model, an AI SDK agent or a Mission',
);
export const assignmentSchema = z.object({ executor, step_id: stepIdSchema.optional() });

const setupSchema = z
  .strictObject({
    model: z.custom<LanguageModel>(isModel, 'must be a model ID, such as anthropic:ID, or an AI SDK LanguageModel'),
    executor,
    stallPolicy: actionsSchema.partial().extend({ escalate: hook }),
    hooks: z.strictObject(
      Object.fromEntries([...MISSION_HOOKS, ...STEP_HOOKS, 'onMissionStall'].map((name) => [name, hook])),
    ),
    autoPlan: z.boolean(),
    approve: z.custom<Approver>(isFunction, 'must be a function'),
    answer: z.custom<Answerer>(isFunction, 'must be a function'),
    concurrency: z.int().min(1).max(LIMITS.concurrency),
    client: z.custom<SocietyClient>((it) => hasMethod(it, 'summon'), 'must be what createNode or connect resolves to'),
    room: z.string().min(1, 'must not be empty'),
    allowSelfReview: z.boolean(),
  })
  .partial();
export type Setup = Omit<z.output<typeof setupSchema>, 'executor'>;

const missionStepSchema = plainStepSchema.extend({
  // It has no default here, because leaving it out means "after the step before".
  depends_on: z.array(stepIdSchema).optional(),
  parallel: z.boolean().optional(),
  executor: executor.optional(),
});
export type GivenStep = z.output<typeof missionStepSchema>;

const DYNAMIC_FIELDS = Object.keys(planStepSchema.shape).filter((field) => !(field in plainStepSchema.shape));

/** A mission keeps one record for each step that it was given, so it cannot follow a plan that grows or branches. */
export function refuseDynamicSteps(steps: unknown): void {
  for (const step of Array.isArray(steps) ? steps : []) {
    const field = DYNAMIC_FIELDS.find((name) => step?.[name] !== undefined);
    if (field === undefined) continue;
    const remedy = 'Summon the plan as a chain, with client.summon().';
    throw new SocietyError(
      'invalid_plan',
      `step "${step.step_id}": the Mission class cannot run "${field}". ${remedy}`,
    );
  }
}

export const missionOptionsSchema = setupSchema.extend({
  goal: goalSchema,
  steps: z
    .array(missionStepSchema)
    .min(1, 'a plan needs at least one step')
    .max(LIMITS.stepsPerChain, `a plan is limited to ${LIMITS.stepsPerChain} steps`)
    .optional(),
  session: sessionSchema.optional(),
});
export const resumeOptionsSchema = setupSchema.extend({ executors: z.record(z.string(), executor).optional() });
export const runOptionsSchema = setupSchema
  .pick({ model: true, approve: true, answer: true })
  .extend({ signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional() });
export type RunOptions = z.input<typeof runOptionsSchema>;

export function actionsOf({ stallPolicy = {} }: Setup): z.output<typeof actionsSchema> {
  const { onToolFailure = 'retry', onStepTimeout = 'retry', onMaxRetries = 'escalate' } = stallPolicy;
  return { onToolFailure, onStepTimeout, onMaxRetries };
}

export const mayReplan = (setup: Setup): boolean => Object.values(actionsOf(setup)).includes('replan');

/** Refuses options that would have no effect. `localOnly` holds, by name, those that a room could not use. */
export function refuseUnused({ client, room, allowSelfReview }: Setup, localOnly: Record<string, unknown>): void {
  const [field] = Object.entries(client ? localOnly : { room, allowSelfReview }).find(([, v]) => v !== undefined) ?? [];
  const why = client
    ? "with a client, the room's agents do the steps, so it would never be used. Leave it out, or use client.work()."
    : 'it applies only with a client. Give one, or leave it out.';
  if (field) throw new SocietyError('invalid_input', `${field}: ${why}`);
}
