/** A chain's or cycle's outcome in words, for the terminal and the dashboard. It stays free of schemas, for the page's bundle. */
import type { Step } from '../operations/shapes.js';
import { counted } from '../protocol/counted.js';
import { isIncomplete } from '../rules/chain/incomplete.js';
import type { Progress, SkipCause } from '../rules/chain/progress.js';

const WORDS: Record<SkipCause, string> = {
  denied: 'denied',
  rejected: 'rejected',
  failed: 'failed',
  skipped: 'skipped',
  not_taken: 'not taken',
};

/** Its status, except that one which completed with work left undone is `incomplete`. */
export function outcomeOf<Status extends string>(chain: {
  status: Status;
  progress?: Progress;
}): Status | 'incomplete' {
  return isIncomplete(chain) ? 'incomplete' : chain.status;
}

const doneOutOf = (done: number, total: number): string =>
  `${done.toLocaleString('en')} of ${counted(total, 'step')} done`;

/** Such as "0 done, 1 denied". `plainly` words it if each step is either done or still to do. */
export function progressText(progress: Progress, plainly = doneOutOf): string {
  const { done, total } = progress;
  const undone = Object.entries(WORDS).map(([cause, word]) => [progress[cause as SkipCause] ?? 0, word] as const);
  const others = undone.reduce((sum, [count]) => sum + count, 0);
  if (others === 0) return plainly(done, total);
  const parts = [...undone, [total - done - others, 'unfinished'] as const].filter(([count]) => count > 0);
  return [[done, 'done'] as const, ...parts].map(([count, word]) => `${count.toLocaleString('en')} ${word}`).join(', ');
}

/** For steps that events have changed since the chain was read. */
export function progressAmong(steps: readonly Pick<Step, 'status' | 'skip_cause'>[]): Progress {
  const progress: Progress = { done: 0, total: steps.length };
  for (const { status, skip_cause } of steps) {
    if (status === 'completed') progress.done++;
    if (status !== 'skipped' && status !== 'failed' && status !== 'rejected') continue;
    const cause = status === 'skipped' ? skip_cause : status;
    if (cause) progress[cause] = (progress[cause] ?? 0) + 1;
  }
  return progress;
}
