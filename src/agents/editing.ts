import type { WorkHandler, WorkOutcome } from '../operations/engine.js';
import type { HeldStep, StepResult } from '../operations/shapes.js';
import { WorkTree } from './work-tree.js';

const DIFF = 'diff';

function faultIn(diff: string, { previous }: HeldStep): string | undefined {
  if (diff === '') return 'This step is to edit files, and none has changed. Check that the agent is allowed to edit.';
  const sentBack = previous?.artifacts.findLast(({ artifact_type }) => artifact_type === DIFF);
  return diff === sentBack?.content ? 'A revision was asked for, and no file has changed since the review.' : undefined;
}

function withDiff(outcome: WorkOutcome, diff: string, step: HeldStep): WorkOutcome {
  const result: StepResult = typeof outcome === 'string' ? { memo: outcome } : (outcome as StepResult);
  if (result.status === 'failed') return result;
  const fault = faultIn(diff, step);
  if (fault) return { ...result, status: 'failed', memo: `${fault} It said: ${result.memo}` };
  // What git saw replaces any diff that the agent offers of its own.
  const others = (result.artifacts ?? []).filter(({ artifact_type }) => artifact_type !== DIFF);
  return { ...result, artifacts: [...others, { artifact_type: DIFF, content: diff }] };
}

/**
 * Holds a step that `edits` to its word, if `cwd` is in a git repository. The diff since before the step's first attempt
 * goes with its result, and a step that changed nothing fails.
 */
export function checkingEdits(handler: WorkHandler, cwd: string): WorkHandler {
  return async (step, context) => {
    const tree = step.edits ? await WorkTree.at(cwd) : undefined;
    if (!tree) return handler(step, context);
    const before = await tree.baseline(step.idempotency_key);
    const outcome = await handler(step, context);
    return withDiff(outcome, await tree.diff(before, await tree.snapshot()), step);
  };
}
