/** Gives a step that `edits` its diff, and keeps a reviewer from changing the work that it judges. */
import { messageOf } from '../errors.js';
import { DIFF, diffAmong, NOT_REVISED } from '../operations/diffs.js';
import type { WorkHandler, WorkOutcome } from '../operations/engine.js';
import type { HeldStep, StepResult } from '../operations/shapes.js';
import { Changes } from './edits/changes.js';
import type { Launch } from './edits/git.js';
import { lock } from './edits/lock.js';
import { isTrackable, workspaceOf } from './edits/workspace.js';

const IN_THIS_PROCESS: Launch = { env: process.env, confined: (argv) => [...argv] };
export const NO_CHANGE = 'This step is to edit files, and none has changed. Check that the agent is allowed to edit.';
const NOT_TRACKED =
  'This step is to edit files, and changes are not followed in a home folder or the temporary folder. ' +
  "Give the agent the project's folder with --cwd.";
const FILES_NAMED = 5;

/** The failure keeps the attempt's usage, which still counts toward a budget. */
function failed(outcome: WorkOutcome, why: string): StepResult {
  if (typeof outcome === 'string') return { status: 'failed', memo: `${why} It said: ${outcome}` };
  const said = 'decision' in outcome ? outcome.feedback : outcome.memo;
  return { status: 'failed', memo: said ? `${why} It said: ${said}` : why, cost: outcome.cost, tokens: outcome.tokens };
}

/**
 * The observed changes replace any diff that the agent offers. With no `patch`, the agent's is kept if `mayOffer` is
 * set.
 */
function withDiff(outcome: WorkOutcome, patch: string, fault: string | undefined, mayOffer: boolean): WorkOutcome {
  const result = typeof outcome === 'string' ? { memo: outcome } : (outcome as StepResult);
  const { status, artifacts = [] } = result;
  if (status === 'failed' || (patch === '' && mayOffer && diffAmong(artifacts))) return result;
  // An agent that stops to ask need not have changed anything yet.
  if (fault) return status === 'needs_input' ? result : failed(result, fault);
  const others = artifacts.filter(({ artifact_type }) => artifact_type !== DIFF);
  return { ...result, artifacts: [...others, { artifact_type: DIFF, content: patch }] };
}

function reviewsEdits({ kind, inputs }: HeldStep): boolean {
  const work = kind === 'review' ? inputs.flatMap((input) => [input, ...(input.subjects ?? [])]) : [];
  return work.some(({ artifacts }) => diffAmong(artifacts));
}

async function refusal(changes: Changes, patch: string): Promise<string> {
  const files = [...patch.matchAll(/^diff --git .* "?b\/(.*?)"?$/gm)].map(([, file]) => file);
  const named = files.slice(0, FILES_NAMED).join(', ') + (files.length > FILES_NAMED ? ' and more' : '');
  const fate = await changes.undo(patch).then(
    (copy) => `The changes were undone, and a copy is in ${copy}.`,
    (error) => `The changes could not be undone (${messageOf(error)}).`,
  );
  const remedy = 'Request a revision instead. Files that tests leave behind belong in .gitignore.';
  return `A review must not edit files, and this one changed ${named}. ${fate} ${remedy}`;
}

/**
 * A step that edits, or that reviews a diff, has the folder to itself, so that whatever changes there is its doing. Other
 * steps share the folder. With no `cwd` it is this process's own.
 */
export function checkingEdits(handler: WorkHandler, cwd: string | undefined, launch = IN_THIS_PROCESS): WorkHandler {
  return async (step, context) => {
    // A worktree is the attempt's alone, and the node follows its changes.
    if (context.cwd !== undefined) return handler(step, context);
    const workspace = workspaceOf(cwd ?? process.cwd());
    if (!isTrackable(workspace)) {
      const outcome = await handler(step, context);
      return step.edits ? withDiff(outcome, '', NOT_TRACKED, true) : outcome;
    }
    if (!step.edits && !reviewsEdits(step)) {
      // A read-only repository needs no lock, since no step can edit it.
      const shared = await lock(workspace, 'shared', context.signal).catch(() => context.signal.throwIfAborted());
      try {
        return await handler(step, context);
      } finally {
        shared?.release();
      }
    }

    const exclusive = await lock(workspace, 'exclusive', context.signal);
    try {
      const sentBack = diffAmong(step.previous?.artifacts ?? [])?.content;
      const delivered = diffAmong(step.so_far?.artifacts ?? [])?.content ?? sentBack;
      const changes = await Changes.begin(workspace, launch, step.idempotency_key, delivered);
      const [attempt] = await Promise.allSettled([(async () => handler(step, context))()]);
      const outcome = attempt.status === 'fulfilled' ? attempt.value : '';
      let checked: WorkOutcome;
      try {
        if (!exclusive.isHeld()) throw new Error('The daemon stood still, and another step took over the folder.');
        const { patch, unchanged } = await changes.end();
        const isRepeat = sentBack !== undefined && unchanged === sentBack;
        const fault = patch === '' ? NO_CHANGE : isRepeat ? NOT_REVISED : undefined;
        // An agent that was given no repository may do its editing elsewhere.
        if (step.edits) checked = withDiff(outcome, patch, fault, cwd === undefined || !workspace.gitDir);
        else checked = patch === '' ? outcome : failed(outcome, await refusal(changes, patch));
      } catch (error) {
        checked = failed(outcome, messageOf(error));
      }
      if (attempt.status === 'rejected') throw attempt.reason;
      return checked;
    } finally {
      exclusive.release();
    }
  };
}
