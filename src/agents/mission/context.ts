import type { Journal } from './journal.js';
import type { Executor, Setup } from './options.js';
import type { Session } from './session.js';
import type { MissionState } from './state.js';

/** What the parts of one `run()` share. */
export interface Run {
  readonly state: MissionState;
  readonly session: Session;
  readonly setup: Setup;
  readonly journal: Journal;
  readonly signal: AbortSignal;
  /** Asked at every attempt, so that `setExecutor` takes effect in a running mission. */
  executorOf(stepId: string): Executor | undefined;
}
