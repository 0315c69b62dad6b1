import type { Progress } from './progress.js';

/** Whether a chain completed with work left undone. A branch that a condition did not take was never wanted. */
export function isIncomplete({ status, progress }: { status: string; progress?: Progress }): boolean {
  return status === 'completed' && progress !== undefined && progress.done + (progress.not_taken ?? 0) < progress.total;
}
