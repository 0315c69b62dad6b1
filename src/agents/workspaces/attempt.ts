/** One attempt in a workspace: it prepares the worktree, runs the handler there, and decides what its result carries. */

import { messageOf } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import type { WorktreeJob } from '../../node/ports/repositories.js';
import { withNotes } from '../../operations/attach.js';
import { DIFF, diffAmong, NOT_REVISED } from '../../operations/diffs.js';
import { usageIn, type WorkContext, type WorkHandler, type WorkOutcome } from '../../operations/engine.js';
import type { HeldStep, StepResult, Verdict } from '../../operations/shapes.js';
import { BUNDLE } from '../../protocol/workspace.js';
import { ContainedCommand, type ContainmentPlan } from '../commands/containment.js';
import { failureOf } from '../commands/failure.js';
import { NO_CHANGE } from '../editing.js';
import { type Attempt, artifactsFor, authorOf, commitWork } from './delivery.js';
import { textOf } from './git.js';
import { describeConflict, type History } from './history.js';
import { unresolvedIn } from './markers.js';
import { Worktree } from './worktree.js';

const NOT_KEPT = 'This step changed files in its worktree. It has no "edits", so the changes were not kept.';
const REVIEW_EDITED = 'A review or check must not edit the files that it passes. Request a revision instead.';
const MERGE_NOT_KEPT = 'Conflicts were left, so the next attempt starts on them afresh.';
const NEEDS_MERGE =
  'A review, a check or a command cannot resolve that. Put a step with "kind: merge" before this one.';

/** What the operator has set for the worktrees of one repository. */
export interface Provisions {
  readonly setup?: string;
  readonly copy: readonly string[];
  readonly containment?: ContainmentPlan;
  readonly stepsFolder: string;
}

export interface Setting {
  readonly job: WorktreeJob;
  readonly history: History;
  readonly files: Files;
  readonly path: string;
  readonly provisions: Provisions;
}

/** Resolves to why the set-up command failed, if it did. */
async function provide(worktree: Worktree, provisions: Provisions, step: HeldStep, context: WorkContext) {
  const { setup, copy, ...options } = provisions;
  if (setup === undefined && copy.length === 0) return undefined;
  for (const path of copy) await worktree.copyIn(path);
  const command = setup === undefined ? undefined : new ContainedCommand({ ...options, command: setup, strict: {} });
  const finished = await command?.run(step, '', context);
  await worktree.noteProvided();
  const failure = finished && failureOf(finished);
  return failure ? `The repository's set-up command failed. ${failure}` : undefined;
}

function noting(outcome: WorkOutcome, notes: string[]): WorkOutcome {
  if (notes.length === 0) return outcome;
  if (typeof outcome === 'string') return withNotes(outcome, notes);
  return 'decision' in outcome
    ? { ...outcome, feedback: withNotes(outcome.feedback, notes) }
    : { ...outcome, memo: withNotes(outcome.memo, notes) };
}

/** For a step that delivers no commits. Files that it adds, such as the logs of a test, are of no interest. */
async function withoutChanges(
  { step, history, worktree, start }: Attempt,
  outcome: StepResult | Verdict,
): Promise<WorkOutcome> {
  const isJudge = step.subjects !== undefined;
  const tree = await worktree.snapshot(isJudge || step.run !== undefined);
  if (tree === (await history.scratch.treeOf(start.commit))) return outcome;
  const passes = 'decision' in outcome ? outcome.decision === 'approve' : outcome.status !== 'needs_input';
  if (isJudge && passes && step.run === undefined) throw new Error(REVIEW_EDITED);
  return noting(outcome, [NOT_KEPT]);
}

async function withCommits(attempt: Attempt, { job, files }: Setting, result: StepResult, offered?: string) {
  const { step, history, worktree, start } = attempt;
  const { scratch, base } = history;
  const startTree = await scratch.treeOf(start.commit);
  let tree = await worktree.snapshot();
  if (step.edits && tree === startTree && offered) {
    await worktree.apply(offered);
    tree = await worktree.snapshot();
  }
  const isAsking = result.status === 'needs_input';
  if (isAsking && (await unresolvedIn(scratch.git, tree, start)).length > 0) return noting(result, [MERGE_NOT_KEPT]);
  const inputs = job.previous ? (await history.merge(job.before)).commit : start.commit;
  const isMerge = step.kind === 'merge';
  if (step.edits && !isMerge && !isAsking && start.conflicts.length === 0) {
    if (tree === (await scratch.treeOf(inputs))) throw new Error(NO_CHANGE);
    if (job.sentBack && tree === (await scratch.treeOf(job.sentBack.head))) throw new Error(NOT_REVISED);
  }
  const head = await commitWork(attempt, tree, result.memo ?? '');
  const isNothingNew = job.before.some((earlier) => earlier.head === head);
  if (head === base || (isNothingNew && !step.edits)) return result;
  return {
    ...result,
    artifacts: [...(result.artifacts ?? []), ...(await artifactsFor(history, files, isMerge ? base : inputs, head))],
  };
}

/** Only the node says what was changed, so a bundle or a diff of the handler's own is dropped. */
async function settle(attempt: Attempt, setting: Setting, outcome: WorkOutcome): Promise<WorkOutcome> {
  const { step, start } = attempt;
  const given = typeof outcome === 'string' ? { memo: outcome } : outcome;
  if ('decision' in given) return withoutChanges(attempt, given);
  if (given.status === 'failed') return given;
  const delivers = !step.subjects && (setting.job.mayEdit || start.conflicts.length > 0 || setting.job.previous);
  const dropped = delivers ? [BUNDLE, DIFF] : [BUNDLE];
  const result = {
    ...given,
    artifacts: given.artifacts?.filter(({ artifact_type }) => !dropped.includes(artifact_type)),
  };
  const offered = diffAmong(given.artifacts ?? [])?.content;
  if (!delivers) return withoutChanges(attempt, result);
  return withCommits(attempt, setting, result, typeof offered === 'string' ? offered : undefined);
}

/** A fault is thrown, and never returned as a failure, which from a check would send sound work back. */
export async function attemptIn(setting: Setting, handler: WorkHandler, step: HeldStep, given: WorkContext) {
  const { job, history, path, provisions } = setting;
  const { scratch, base } = history;
  const work = [job.previous ?? [], job.before].flat();
  await history.add(work);
  const start = await history.merge(work);
  const conflicts = start.conflicts.map(textOf);
  if (conflicts.length > 0 && (step.subjects || (step.run !== undefined && step.kind !== 'merge')))
    throw new Error(`${describeConflict(start)} ${NEEDS_MERGE}`);

  const worktree = await Worktree.create(path, history, start.commit, authorOf(job.agent));
  const context = {
    ...given,
    cwd: path,
    readable: [scratch.objects, scratch.clone.objects],
    unwritable: scratch.clone.folders,
  };
  const setupError = await provide(worktree, provisions, step, context);
  // After the base, earlier work may be the cause, and this step may be the one to put it right or send it back.
  if (setupError && start.commit === base) throw new Error(setupError);
  step.workspace = { repo: job.workspace.repo, base, commit: start.commit, path, conflicts };
  if (setupError) step.workspace.setup_error = setupError;

  const outcome = await handler(step, context);
  const isReadable = typeof outcome === 'string' || (typeof outcome === 'object' && outcome !== null);
  if (given.signal.aborted || !isReadable) return outcome;
  try {
    const attempt = { step, agent: job.agent, history, worktree, start };
    return noting(await settle(attempt, setting, outcome), setupError ? [setupError] : []);
  } catch (error) {
    const said = typeof outcome === 'string' ? outcome : 'decision' in outcome ? outcome.feedback : outcome.memo;
    throw Object.assign(new Error(`${messageOf(error)}${said ? ` It said: ${said}` : ''}`), usageIn(outcome));
  }
}
