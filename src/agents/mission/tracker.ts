/** Brings a mission's steps up to date with their chain, and reports each change once. */
import type { Step } from '../../operations/shapes.js';
import { type AttemptOutcome, isHeld, isStuck, isUnderReview } from '../../rules/chain/records.js';
import type { Journal } from './journal.js';
import { isFinished, type TrackedStep } from './state.js';

export const FEEDBACK_KEPT = 10;
const FAILURES: readonly AttemptOutcome[] = ['failed', 'timed_out', 'rejected', 'lost', 'superseded'];

export type Sighting = Pick<Step, 'step_id' | 'status' | 'result' | 'reason' | 'waiting'> & {
  history: Pick<Step['history'][number], 'outcome' | 'detail'>[];
};

function reportStart(journal: Journal, step: TrackedStep): void {
  step.progress.reported.starts++;
  step.progress.attempts++;
  step.progress.status = 'running';
  step.progress.waiting = undefined;
  journal.ofStep('step_start', step);
}

export function reportRetry(journal: Journal, step: TrackedStep): void {
  step.progress.status = 'retrying';
  journal.ofStep('step_retry', step, step.progress.error);
}

function reportEnd(journal: Journal, step: TrackedStep, seen: Sighting, at: number): void {
  const { progress } = step;
  const { outcome, detail = outcome } = seen.history[at] as Sighting['history'][number];
  progress.reported.ends++;
  progress.result = undefined;
  progress.status = 'pending';
  if (outcome !== 'revision_requested' && !FAILURES.includes(outcome)) return;

  const isGivenUp = at === seen.history.length - 1 && (isStuck(seen.status) || seen.status === 'skipped');
  progress.status = isGivenUp ? 'failed' : 'retrying';
  progress.error = detail;
  progress.feedback = [...progress.feedback, detail].slice(-FEEDBACK_KEPT);
  if (outcome === 'revision_requested') journal.note('step_sent_back', detail, step);
  else journal.ofStep('step_failed', step, detail);
  if (!isGivenUp) reportRetry(journal, step);
}

/** All but the start of an attempt that is still running: the hooks of what ended come before that. */
export function trackEndings(journal: Journal, step: TrackedStep, seen: Sighting): void {
  if (isFinished(step)) return;
  const { progress } = step;
  for (const [at, { outcome }] of seen.history.entries()) {
    if (outcome === 'running') break;
    if (at >= progress.reported.starts) reportStart(journal, step);
    // The holder of a lost attempt can still deliver, until the step is granted again.
    const mayYetCount = outcome === 'lost' && at === seen.history.length - 1 && seen.status === 'pending';
    if (outcome === 'submitted' || mayYetCount) break;
    if (at >= progress.reported.ends) reportEnd(journal, step, seen, at);
  }

  progress.waiting = seen.waiting?.reason === 'dependencies' ? undefined : seen.waiting;
  if (seen.status === 'completed') {
    Object.assign(progress, { status: 'done', result: seen.result, error: undefined });
    journal.ofStep('step_done', step);
  } else if (seen.status === 'skipped') {
    reportSkip(journal, step, seen.reason);
  } else if (isUnderReview(seen.status) && step.spec.kind !== 'review') {
    progress.result = seen.result;
  }
}

export function trackStart(journal: Journal, step: TrackedStep, seen: Sighting): void {
  const isNew = seen.history.length > step.progress.reported.starts;
  if (isHeld(seen.status) && isNew && !isFinished(step)) reportStart(journal, step);
}

export function reportSkip(journal: Journal, step: TrackedStep, reason: string | undefined): void {
  Object.assign(step.progress, { status: 'skipped', result: undefined, waiting: undefined, error: reason });
  journal.note('step_skipped', reason, step);
}
