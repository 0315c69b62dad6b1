/** A chain for each way of waiting, for the benchmark and for the test of its counts. */
import type { ChainSpec, PlanStepInput, WorkHandler } from '../../../src/index.js';

export const WAIT_MS = 24 * 3_600_000;

const step = (step_id: string, more: Partial<PlanStepInput> = {}): PlanStepInput => ({
  step_id,
  description: `Do ${step_id}.`,
  ...more,
});
const then = (step_id: string, more: Partial<PlanStepInput> = {}) => [
  step('first'),
  step(step_id, { depends_on: ['first'], ...more }),
];

export const WAITING_PLANS = {
  approval: { goal: 'approval', steps: then('post', { action: 'publish' }) },
  signal: { goal: 'signal', steps: then('listen', { wait_for: 'go' }) },
  sleep: { goal: 'sleep', steps: then('rest', { sleep: WAIT_MS }) },
  question: { goal: 'question', steps: then('ask') },
  backoff: { goal: 'backoff', steps: then('fail', { retry_delay_ms: WAIT_MS }) },
  budget: { goal: 'budget', steps: then('spend'), budget: { maxSteps: 1 } },
  capability: { goal: 'capability', steps: then('render', { requirements: { capabilities: ['gpu'] } }) },
} satisfies Record<string, ChainSpec>;

/** It leaves each of those chains waiting, and completes a step at its second attempt. */
export const doOrWait: WorkHandler = ({ step_id, attempt, so_far }) => {
  if (step_id === 'ask' && !so_far) return { status: 'needs_input', question: 'Which one?', memo: 'Begun.' };
  if (step_id === 'fail' && attempt === 1) throw new Error('Not yet.');
  return 'done';
};
