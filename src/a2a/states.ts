/** The kinds of state that an A2A task can be in. */
import { TaskState } from '@a2a-js/sdk';

const ENDED = [
  TaskState.TASK_STATE_COMPLETED,
  TaskState.TASK_STATE_FAILED,
  TaskState.TASK_STATE_CANCELED,
  TaskState.TASK_STATE_REJECTED,
];

export const isEnded = (state: TaskState | undefined): boolean => state !== undefined && ENDED.includes(state);

/** The task waits for its client. */
export const isInterrupted = (state: TaskState | undefined): boolean =>
  state === TaskState.TASK_STATE_INPUT_REQUIRED || state === TaskState.TASK_STATE_AUTH_REQUIRED;
