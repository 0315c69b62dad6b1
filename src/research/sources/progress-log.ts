/** Puts a folder's indexing into words for a step's live output. */
import { formatDuration } from '../../duration.js';
import { counted } from '../../protocol/counted.js';
import type { IndexProgress } from './record.js';

/** The pause between lines is a share of the time spent so far, so quick work says nothing and long work little. */
const PAUSE = { leastMs: 3_000, mostMs: 60_000, share: 0.5 };
const STAGES = { reading: ['Reading', 'file'], embedding: ['Embedding', 'passage'] } as const;

const roughly = (ms: number): string => {
  const unitMs = ms < 60_000 ? 1_000 : 60_000;
  return formatDuration(Math.ceil(ms / unitMs) * unitMs);
};

export function progressLog(log: (text: string) => void): (progress: IndexProgress) => void {
  let start: { stage: string; total: number; done: number; at: number } | undefined;
  let dueAt = 0;
  return ({ stage, done, total }) => {
    const now = performance.now();
    if (start?.stage !== stage || start.total !== total) {
      start = { stage, total, done, at: now };
      dueAt = now + PAUSE.leastMs;
    }
    if (now < dueAt || done <= start.done || done === total) return;
    const spentMs = now - start.at;
    dueAt = now + Math.min(PAUSE.mostMs, Math.max(PAUSE.leastMs, PAUSE.share * spentMs));
    const [verb, noun] = STAGES[stage];
    const left = roughly((spentMs / (done - start.done)) * (total - done));
    log(`${verb} ${counted(total, noun)}: ${Math.floor((100 * done) / total)}%, about ${left} left\n`);
  };
}
