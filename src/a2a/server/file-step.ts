/**
 * A chain takes files only as a step's result. So a task with files gets one more step, which this node does as a named
 * command, and on which the plan's steps depend.
 */
import type { Files } from '../../files/streams.js';
import type { Plan } from '../../input/plan.js';
import { attachAll } from '../../operations/attach.js';
import type { WorkOutcome } from '../../operations/engine.js';
import { type PlanStep, planStepSchema } from '../../rules/chain/plan.js';
import { namedBy } from '../../rules/flow/forms.js';
import { choosePlan, GENERAL_TEMPLATES } from '../../rules/templates.js';
import type { SentFile } from './task-store.js';

export const FILE_STEP = 'a2a_files';

/** Only this node has the files, so no other member may offer the same command. */
export const fileCommandOf = (did: string): string => `a2a-files-${did.slice(-12)}`;

/** The steps that a false condition may leave out: their own, or that of all that they follow, or one outside the list. */
function conditionalIn(steps: readonly PlanStep[]): Set<string> {
  const siblings = new Set(steps.map(({ step_id }) => step_id));
  const outer = steps.flatMap(namedBy).filter((id) => !siblings.has(id));
  const conditional = new Set([...outer, ...steps.flatMap(({ when, step_id }) => (when === undefined ? [] : step_id))]);
  for (let size = 0; size < conditional.size; ) {
    size = conditional.size;
    for (const step of steps) if (followsOnly(conditional, step)) conditional.add(step.step_id);
  }
  return conditional;
}

const followsOnly = (ids: ReadonlySet<string>, step: PlanStep): boolean =>
  namedBy(step).length > 0 && namedBy(step).every((id) => ids.has(id));

/**
 * A step inside a branch is left alone: a dependency that always completes would make it run when its branch is not
 * taken. So are the steps of a plan that a group uses, which cannot name a step outside it.
 */
function dependingOnFiles(steps: readonly PlanStep[]): PlanStep[] {
  const conditional = conditionalIn(steps);
  return steps.map((step) => {
    if (followsOnly(conditional, step)) return step;
    const inner = step.steps && !step.params ? dependingOnFiles(step.steps) : step.steps;
    return { ...step, steps: inner, depends_on: [...step.depends_on, FILE_STEP] };
  });
}

export function withFileStep({ template, ...plan }: Plan, did: string): Plan {
  const { steps } = choosePlan({ steps: plan.steps, template }, '', GENERAL_TEMPLATES);
  const description = 'Bring the files that came with the task into the room.';
  const first = planStepSchema.parse({ step_id: FILE_STEP, run: fileCommandOf(did), description });
  return { ...plan, steps: [first, ...dependingOnFiles(steps)] };
}

export function deliverFiles(sent: readonly SentFile[], files: Files, signal: AbortSignal): Promise<WorkOutcome> {
  const artifacts = sent.map(({ name, mediaType, base64 }) => ({
    artifact_type: 'file',
    name,
    media_type: mediaType,
    content: Buffer.from(base64, 'base64'),
  }));
  return attachAll(files, { memo: 'These files came with the task.', artifacts }, signal);
}
