/** Tells of what happens in one run: to the audit log at once, and then to the hooks, in the same order. */
import { raceSignal } from 'race-signal';
import { messageOf } from '../../errors.js';
import { brief } from '../../rules/chain/retries.js';
import type { Mission } from './mission.js';
import type { MissionHooks, StallPolicy } from './options.js';
import { type MissionAuditRecord, type TrackedStep, viewOf } from './state.js';

type AuditEvent = MissionAuditRecord['event'];

const MISSION_HOOKS = {
  mission_start: 'onMissionStart',
  mission_planned: 'onMissionPlanned',
  mission_replanned: 'onMissionPlanned',
  mission_done: 'onMissionDone',
} as const;

const STEP_HOOKS = {
  step_start: 'onStepStart',
  step_done: 'onStepDone',
  step_failed: 'onStepFailed',
  step_retry: 'onRetry',
} as const;

export class Journal {
  readonly #due: { name: string; call: () => unknown }[] = [];

  constructor(
    private readonly mission: Mission,
    private readonly log: MissionAuditRecord[],
    private readonly hooks: MissionHooks & Pick<StallPolicy, 'escalate'>,
    private readonly signal: AbortSignal,
  ) {}

  note(event: AuditEvent, detail?: string, step?: TrackedStep): void {
    const about = step && { step_id: step.spec.step_id, attempt: step.progress.attempts };
    this.log.push({ time: Date.now(), event, ...about, ...(detail !== undefined && { detail: brief(detail) }) });
  }

  ofMission(event: keyof typeof MISSION_HOOKS, detail?: string): void {
    this.note(event, detail);
    const name = MISSION_HOOKS[event];
    this.#due.push({ name, call: () => this.hooks[name]?.(this.mission) });
  }

  ofStep(event: keyof typeof STEP_HOOKS, step: TrackedStep, detail?: string): void {
    this.note(event, detail, step);
    const name = STEP_HOOKS[event];
    if (!this.hooks[name]) return;
    const view = viewOf(step);
    this.#due.push({ name, call: () => this.hooks[name]?.(view, this.mission) });
  }

  ofStall(step: TrackedStep, reason: string): void {
    this.note('mission_stall', reason, step);
    for (const name of ['onMissionStall', 'escalate'] as const) {
      const view = viewOf(step);
      this.#due.push({ name, call: () => this.hooks[name]?.(this.mission, view) });
    }
  }

  /** Call when the mission's state is whole, since a hook may save it. An abort ends the waiting for a hook. */
  async runHooks(): Promise<void> {
    for (const { name, call } of this.#due.splice(0)) {
      const called = (async () => call())().catch((error) => this.note('hook_failed', `${name}: ${messageOf(error)}`));
      await raceSignal(called, this.signal).catch(() => 'aborted');
    }
  }
}
