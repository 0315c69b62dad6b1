import type { HeldStep, StepResult } from '../operations/shapes.js';
import type { Usage } from '../rules/mission/reflection.js';

/** A verification that judges other steps. If it reports a failure, their work is sent back. */
export const isCheck = ({ kind, subjects }: HeldStep): boolean => kind !== 'review' && subjects !== undefined;

/**
 * For an agent that crashed, could not be reached or could not be understood. That says nothing about the work under a
 * check, so there it is thrown. Either way, what the attempt used counts toward a budget.
 */
export function failedAttempt(step: HeldStep, memo: string, usage: Usage = {}): StepResult {
  if (isCheck(step)) throw Object.assign(new Error(memo), usage);
  return { status: 'failed', memo, ...usage };
}
