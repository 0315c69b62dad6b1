/** All that a mission remembers. It is plain data, so saving and cloning copy it as it is. */
import { z } from 'zod';
import { stepSchema, waitingSchema } from '../../operations/shapes.js';
import { goalSchema, type PlanStep, planStepSchema } from '../../rules/chain/plan.js';

const STATUSES = ['pending', 'planning', 'running', 'succeeded', 'failed', 'stalled'] as const;
const STEP_STATUSES = ['pending', 'running', 'retrying', 'done', 'failed', 'skipped'] as const;
const AUDIT_EVENTS = [
  'mission_start',
  'mission_planned',
  'mission_replanned',
  'mission_stall',
  'mission_done',
  'mission_interrupted',
  'mission_resumed',
  'step_start',
  'step_done',
  'step_failed',
  'step_sent_back',
  'step_retry',
  'step_skipped',
  'approval_asked',
  'approval_given',
  'approval_denied',
  'hook_failed',
  'warning',
] as const;

const count = z.int().min(0);

const progressSchema = z.strictObject({
  status: z.enum(STEP_STATUSES),
  attempts: count,
  feedback: z.array(z.string()),
  /** Before the step is done, this is work that waits for its review. */
  result: stepSchema.shape.result,
  error: z.string().optional(),
  waiting: waitingSchema.optional(),
  /** How many of its attempts in the present chain have been reported, so that none is reported twice. */
  reported: z.strictObject({ starts: count, ends: count }),
});

const auditRecordSchema = z.strictObject({
  time: z.number(),
  event: z.enum(AUDIT_EVENTS),
  step_id: z.string().optional(),
  attempt: count.optional(),
  detail: z.string().optional(),
});

export const stateSchema = z.strictObject({
  id: z.string().min(1),
  goal: goalSchema,
  status: z.enum(STATUSES),
  reason: z.string().optional(),
  /** The chain that a room is running for it. */
  chain_id: z.string().optional(),
  /** Empty until it is planned. */
  steps: z.array(z.strictObject({ spec: planStepSchema, progress: progressSchema })),
  auditLog: z.array(auditRecordSchema),
});

export type MissionState = z.output<typeof stateSchema>;
export type MissionStatus = MissionState['status'];
export type MissionAuditRecord = z.output<typeof auditRecordSchema>;
export type TrackedStep = MissionState['steps'][number];
export type Progress = TrackedStep['progress'];
export type MissionStepStatus = Progress['status'];
export type Delivered = NonNullable<Progress['result']>;
export type MissionStep = PlanStep & Omit<Progress, 'reported'>;

export function untouched(spec: PlanStep): TrackedStep {
  return { spec, progress: { status: 'pending', attempts: 0, feedback: [], reported: { starts: 0, ends: 0 } } };
}

export function isFinished({ progress }: TrackedStep): boolean {
  return progress.status === 'done' || progress.status === 'skipped';
}

export function byId(steps: readonly TrackedStep[]): Map<string, TrackedStep> {
  return new Map(steps.map((step) => [step.spec.step_id, step]));
}

/** A copy, so that whoever gets it cannot change the mission. */
export function viewOf({ spec, progress: { reported, result, ...progress } }: TrackedStep): MissionStep {
  return structuredClone({ ...spec, ...progress, ...(progress.status === 'done' && { result }) });
}

/** Nothing is under way in a mission that has stopped, or in a copy of one that has not. */
export function bringToRest(state: MissionState): MissionState {
  if (state.status === 'planning' || state.status === 'running') state.status = 'pending';
  for (const { progress } of state.steps) {
    if (progress.status === 'running' || progress.status === 'retrying') progress.status = 'pending';
    progress.waiting = undefined;
  }
  return state;
}
