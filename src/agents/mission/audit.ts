/** Turns the progress of a mission's chain into audit records and calls of hooks. */
import { raceSignal } from 'race-signal';
import { messageOf } from '../../errors.js';
import type { Step } from '../../operations/shapes.js';
import { FEEDBACK_KEPT, isStuck, isUnderReview, SETBACKS } from '../../rules/chain/records.js';
import { brief } from '../../rules/chain/retries.js';
import type { Setup } from './options.js';
import { isFinished, type MissionAuditRecord, type TrackedStep, viewOf } from './state.js';

const HOOKS: Partial<Record<MissionAuditRecord['event'], string[]>> = {
  mission_start: ['onMissionStart'],
  mission_planned: ['onMissionPlanned'],
  mission_replanned: ['onMissionPlanned'],
  mission_stall: ['onMissionStall', 'escalate'],
  mission_done: ['onMissionDone'],
  step_start: ['onStepStart'],
  step_done: ['onStepDone'],
  step_failed: ['onStepFailed'],
  step_retry: ['onRetry'],
};

/** The part of a chain's step that a mission follows. */
export type StepUpdate = Pick<Step, 'step_id' | 'status' | 'result' | 'reason' | 'waiting'> & {
  history: Pick<Step['history'][number], 'outcome' | 'detail'>[];
};

export class Audit {
  readonly #due: (() => Promise<unknown>)[] = [];

  constructor(
    private readonly log: MissionAuditRecord[],
    private readonly mission: object,
    private readonly setup: Setup,
    private readonly signal: AbortSignal,
  ) {}

  /** Logs an event at once. Its hooks wait for `runHooks`. */
  record(event: MissionAuditRecord['event'], detail?: string, step?: TrackedStep): void {
    const about = step && { step_id: step.spec.step_id, attempt: step.progress.attempts };
    this.log.push({ time: Date.now(), event, ...about, ...(detail !== undefined && { detail: brief(detail) }) });
    for (const name of HOOKS[event] ?? []) {
      const hook = name === 'escalate' ? this.setup.stallPolicy?.escalate : this.setup.hooks?.[name];
      if (!hook) continue;
      const view = step ? [viewOf(step)] : [];
      const call = async () => (event.startsWith('step') ? hook(...view, this.mission) : hook(this.mission, ...view));
      this.#due.push(() => call().catch((error) => this.record('hook_failed', `${name}: ${messageOf(error)}`)));
    }
  }

  /** Call it only when the mission's state is consistent, since a hook may save it. An abort stops the waiting. */
  async runHooks(): Promise<void> {
    for (const call of this.#due.splice(0)) await raceSignal(call(), this.signal).catch(() => 'aborted');
  }

  /** Records what is new in a step's history. A running attempt is left out unless `withRunning`. */
  track(step: TrackedStep, { status, history, result, reason, waiting }: StepUpdate, withRunning = false): void {
    if (isFinished(step)) return;
    const { progress } = step;
    for (const [at, { outcome, detail = outcome }] of history.entries()) {
      if (at >= progress.reported.starts && (withRunning || outcome !== 'running')) {
        progress.reported.starts++;
        Object.assign(progress, { status: 'running', attempts: progress.attempts + 1, waiting: undefined });
        this.record('step_start', undefined, step);
      }
      const isLast = at === history.length - 1;
      // The holder of a lost attempt can still deliver, until the step is granted again.
      const mayYetCount = outcome === 'lost' && isLast && status === 'pending';
      if (at < progress.reported.ends || outcome === 'running' || outcome === 'submitted' || mayYetCount) continue;
      progress.reported.ends++;
      Object.assign(progress, { status: 'pending', result: undefined });
      if (!SETBACKS.includes(outcome)) continue;
      const isGivenUp = isLast && (isStuck(status) || status === 'skipped');
      const feedback = [...progress.feedback, detail].slice(-FEEDBACK_KEPT);
      Object.assign(progress, { status: isGivenUp ? 'failed' : 'retrying', error: detail, feedback });
      this.record(outcome === 'revision_requested' ? 'step_sent_back' : 'step_failed', detail, step);
      if (!isGivenUp) this.record('step_retry', detail, step);
    }
    progress.waiting = waiting?.reason === 'dependencies' ? undefined : waiting;
    if (isUnderReview(status)) progress.result = result;
    if (status === 'skipped') this.skip(step, reason);
    if (status === 'completed') {
      Object.assign(progress, { status: 'done', result, error: undefined });
      this.record('step_done', undefined, step);
    }
  }

  skip(step: TrackedStep, reason: string | undefined): void {
    Object.assign(step.progress, { status: 'skipped', result: undefined, waiting: undefined, error: reason });
    this.record('step_skipped', reason, step);
  }
}
