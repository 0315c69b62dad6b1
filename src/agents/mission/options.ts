/** What a caller can give a mission. */
import type { LanguageModel } from 'ai';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { WorkContext, WorkOutcome } from '../../operations/engine.js';
import type { Approval, HeldStep } from '../../operations/shapes.js';
import { LIMITS } from '../../protocol/limits.js';
import { goalSchema, type PlanStepInput, planStepSchema, stepIdSchema } from '../../rules/chain/plan.js';
import type { Mission } from './mission.js';
import { isPlainObject, type Session } from './session.js';
import type { MissionStep } from './state.js';

const STALL_ACTIONS = ['retry', 'skip', 'replan', 'abort', 'escalate'] as const;
export type StallAction = (typeof STALL_ACTIONS)[number];

export type Executor = (
  step: HeldStep,
  context: WorkContext & { session: Session },
) => WorkOutcome | Promise<WorkOutcome>;

/** `signal` aborts when the run ends, and the answer is no longer wanted. */
export type Approver = (request: Approval, context: { signal: AbortSignal }) => boolean | Promise<boolean>;

export type MissionStepInput = PlanStepInput & { parallel?: boolean; executor?: Executor };

export interface StallPolicy {
  /** An executor threw, or reported a failure. Default: `retry`. */
  onToolFailure?: StallAction;
  /** Default: `retry`. */
  onStepTimeout?: StallAction;
  /** Default: `escalate`. */
  onMaxRetries?: StallAction;
  /** Called once the mission has stalled, for each step that holds it up. */
  escalate?(mission: Mission, step: MissionStep): unknown;
}

/** Each is awaited. What one throws goes to the audit log, and the run goes on. */
export interface MissionHooks {
  onMissionStart?(mission: Mission): unknown;
  onMissionPlanned?(mission: Mission): unknown;
  onMissionStall?(mission: Mission, step: MissionStep): unknown;
  onMissionDone?(mission: Mission): unknown;
  onStepStart?(step: MissionStep, mission: Mission): unknown;
  onStepDone?(step: MissionStep, mission: Mission): unknown;
  onStepFailed?(step: MissionStep, mission: Mission): unknown;
  onRetry?(step: MissionStep, mission: Mission): unknown;
}

/** How a mission is run, as against what it is. */
export interface Setup {
  model?: LanguageModel;
  executor?: Executor;
  stallPolicy?: StallPolicy;
  hooks?: MissionHooks;
  autoPlan?: boolean;
  approve?: Approver;
  concurrency?: number;
  client?: SocietyClient;
  room?: string;
  allowSelfReview?: boolean;
}

export interface MissionOptions extends Setup {
  goal: string;
  steps?: MissionStepInput[];
  session?: Session;
}

export interface ResumeOptions extends Setup {
  /** The steps' own executors, by step ID. */
  executors?: Record<string, Executor>;
}

export interface RunOptions extends Pick<Setup, 'model' | 'approve'> {
  signal?: AbortSignal;
}

const callback = <Fn>() => z.custom<Fn>((value) => typeof value === 'function', 'must be a function');
const hasMethod = (value: unknown, name: string): boolean => typeof Object(value)[name] === 'function';
const hook = callback<() => unknown>().optional();
const action = z.enum(STALL_ACTIONS).optional();

export const executorSchema = callback<Executor>();
export const stallActionsShape = { onToolFailure: action, onStepTimeout: action, onMaxRetries: action };

const setupShape = {
  model: z
    .custom<LanguageModel>(
      (model) => (typeof model === 'string' ? model.trim() !== '' : hasMethod(model, 'doGenerate')),
      'must be a model ID, such as anthropic:ID, or an AI SDK LanguageModel',
    )
    .optional(),
  executor: executorSchema.optional(),
  stallPolicy: z.strictObject({ ...stallActionsShape, escalate: hook }).optional(),
  hooks: z
    .strictObject({
      onMissionStart: hook,
      onMissionPlanned: hook,
      onMissionStall: hook,
      onMissionDone: hook,
      onStepStart: hook,
      onStepDone: hook,
      onStepFailed: hook,
      onRetry: hook,
    })
    .optional(),
  autoPlan: z.boolean().optional(),
  approve: callback<Approver>().optional(),
  concurrency: z.int().min(1).max(LIMITS.concurrency).optional(),
  client: z
    .custom<SocietyClient>((client) => hasMethod(client, 'summon'), 'must be what createNode or connect resolves to')
    .optional(),
  room: z.string().min(1, 'must not be empty').optional(),
  allowSelfReview: z.boolean().optional(),
};

const missionStepSchema = planStepSchema.extend({
  // With no default, because leaving it out means "after the step before".
  depends_on: z.array(stepIdSchema).optional(),
  parallel: z.boolean().optional(),
  executor: executorSchema.optional(),
});
export type GivenStep = z.output<typeof missionStepSchema>;

export const missionOptionsSchema = z.strictObject({
  ...setupShape,
  goal: goalSchema,
  steps: z
    .array(missionStepSchema)
    .min(1, 'a plan needs at least one step')
    .max(LIMITS.stepsPerChain, `a plan is limited to ${LIMITS.stepsPerChain} steps`)
    .optional(),
  session: z.custom<Session>(isPlainObject, 'must be a plain object').optional(),
});

export const resumeOptionsSchema = z.strictObject({
  ...setupShape,
  executors: z.record(z.string(), executorSchema).optional(),
});

export const runOptionsSchema = z.strictObject({
  model: setupShape.model,
  approve: setupShape.approve,
  signal: z.instanceof(AbortSignal, { error: 'must be an AbortSignal' }).optional(),
});

export function refuseBesideClient(field: string): never {
  const why = "with a client, the room's agents do the steps, so it would never be used";
  throw new SocietyError('invalid_input', `${field}: ${why}. Leave it out, or join in with client.work().`);
}

export function refuseIgnored(options: Setup & Pick<MissionOptions, 'session'>): void {
  const given = (field: keyof typeof options): boolean => options[field] !== undefined;
  const needsNoClient = (['executor', 'session', 'concurrency'] as const).find(given);
  if (options.client && needsNoClient) refuseBesideClient(needsNoClient);
  const needsClient = (['room', 'allowSelfReview'] as const).find(given);
  if (!options.client && needsClient) {
    throw new SocietyError(
      'invalid_input',
      `${needsClient}: it applies only with a client. Give one, or leave it out.`,
    );
  }
}
