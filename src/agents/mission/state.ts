/** All that a mission remembers between chains. It is plain data, so saving and cloning copy it as it is. */

import { z } from 'zod';
import { type StepInput, stepSchema } from '../../operations/shapes.js';
import { goalSchema, type PlanStep, plainStepSchema } from '../../rules/chain/plan.js';
import { keptFilesSchema } from './files.js';

const count = z.int().min(0);
const prefixed = <P extends string, N extends string>(prefix: P, ...names: N[]) =>
  names.map((name) => `${prefix}_${name}` as const);

const progressSchema = stepSchema.pick({ result: true, waiting: true }).extend({
  status: z.enum(['pending', 'running', 'retrying', 'done', 'failed', 'skipped']),
  attempts: count,
  feedback: z.array(z.string()),
  error: z.string().optional(),
  /** How many of its attempts in the current chain are in the audit log, so that none is logged twice. */
  reported: z.object({ starts: count, ends: count }),
});

const auditRecordSchema = z.object({
  time: z.number(),
  event: z.enum([
    ...prefixed('mission', 'start', 'planned', 'replanned', 'stall', 'done', 'interrupted', 'resumed'),
    ...prefixed('step', 'start', 'done', 'failed', 'sent_back', 'retry', 'skipped'),
    ...prefixed('approval', 'asked', 'given', 'denied'),
    ...prefixed('question', 'asked', 'answered'),
    ...(['hook_failed', 'warning'] as const),
  ]),
  step_id: z.string().optional(),
  attempt: count.optional(),
  detail: z.string().optional(),
});

export const stateSchema = z.strictObject({
  id: z.string().min(1),
  goal: goalSchema,
  status: z.enum(['pending', 'planning', 'running', 'succeeded', 'failed', 'stalled']),
  reason: z.string().optional(),
  chain_id: z.string().optional(),
  steps: z.array(z.strictObject({ spec: plainStepSchema, progress: progressSchema })),
  auditLog: z.array(auditRecordSchema),
  files: keptFilesSchema.optional(),
});

export type MissionState = z.output<typeof stateSchema>;
export type MissionStatus = MissionState['status'];
export type MissionAuditRecord = z.output<typeof auditRecordSchema>;
export type TrackedStep = MissionState['steps'][number];
export type MissionStepStatus = TrackedStep['progress']['status'];
export type MissionStep = PlanStep & Omit<TrackedStep['progress'], 'reported'>;

export function untouched(spec: PlanStep): TrackedStep {
  return { spec, progress: { status: 'pending', attempts: 0, feedback: [], reported: { starts: 0, ends: 0 } } };
}

export const isFinished = ({ progress: { status } }: TrackedStep): boolean => status === 'done' || status === 'skipped';

export function lookupOf(steps: readonly TrackedStep[]): (stepId: string) => TrackedStep {
  const byId = new Map(steps.map((step) => [step.spec.step_id, step]));
  return (stepId) => byId.get(stepId) as TrackedStep;
}

/** A copy for the caller. It shows a result only once the result has passed its reviews. */
export function viewOf({ spec, progress: { reported, result, ...progress } }: TrackedStep): MissionStep {
  return structuredClone({ ...spec, ...progress, ...(progress.status === 'done' && { result }) });
}

/** For a mission that has stopped, or a copy of a running one: whatever was in progress becomes pending. */
export function markIdle(state: MissionState): MissionState {
  if (state.status === 'planning' || state.status === 'running') state.status = 'pending';
  for (const { progress } of state.steps) {
    if (progress.status === 'running' || progress.status === 'retrying') progress.status = 'pending';
    progress.waiting = undefined;
  }
  return state;
}

/** The unfinished steps, as a plan of their own. */
export function remainderOf(steps: readonly TrackedStep[]): PlanStep[] {
  const left = steps.filter((step) => !isFinished(step)).map(({ spec }) => spec);
  const ids = new Set(left.map(({ step_id }) => step_id));
  const keep = (named: string[]): string[] => named.filter((id) => ids.has(id));
  return left.map((s) => ({ ...s, depends_on: keep(s.depends_on), reviews: s.reviews && keep(s.reviews) }));
}

/** A step's inputs, whichever of the mission's chains produced them. */
export function inputsOf(spec: PlanStep, stepOf: (stepId: string) => TrackedStep): StepInput[] {
  const direct = new Set([...spec.depends_on, ...(spec.reviews ?? [])]);
  const resultOf = (step_id: string): StepInput[] => {
    const { result } = stepOf(step_id).progress;
    return result ? [{ step_id, ...structuredClone(result) }] : [];
  };
  return [...direct].flatMap(resultOf).map((input) => {
    const subjects = (stepOf(input.step_id).spec.reviews ?? []).filter((id) => !direct.has(id)).flatMap(resultOf);
    return subjects.length > 0 ? { ...input, subjects } : input;
  });
}
