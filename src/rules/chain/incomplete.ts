import type { Progress } from './progress.js';

/** Whether a chain completed with work left undone. A branch that a condition did not take was never wanted. */
export function isIncomplete({ status, progress }: { status: string; progress?: Progress }): boolean {
  const { denied, rejected, failed, skipped } = progress ?? {};
  return status === 'completed' && Boolean(denied || rejected || failed || skipped);
}
