/** Predicates on steps. Importing the rules' own versions would bring their schemas into the bundle. */
import type { Chain, Step } from '../../../src/operations/shapes.js';
import type { ItemCounts } from '../../../src/views/step-tree.js';

export const hasEnded = ({ status, ended_at }: Chain): boolean =>
  status !== 'open' && status !== 'running' && ended_at !== undefined;
export const isHeld = ({ status }: Step): boolean => status === 'claimed' || status === 'executing';
export const isStuck = ({ status }: Step): boolean => status === 'failed' || status === 'rejected';
export const isDone = ({ status }: Step): boolean => status === 'completed' || status === 'skipped';

export const parentsOf = ({ depends_on, reviews = [] }: Step): string[] => [...new Set([...depends_on, ...reviews])];

/** With how many children it has so far, and for a fan-out that has begun, how far its items have come. */
export type ShownStep = Step & { children?: number; counts?: ItemCounts };

const WAITS: Record<string, string> = {
  approval: 'waiting',
  question: 'needs_input',
  signal: 'awaiting_signal',
  sleep: 'sleeping',
};

/**
 * A step that waits for a person, a signal or a time is `pending` like any other, and one whose children run is
 * `executing` though no agent holds it. Each is shown apart.
 */
export function shownStatus({ status, waiting, children }: ShownStep): string {
  if (children && status === 'executing') return 'in_progress';
  return waiting && Object.hasOwn(WAITS, waiting.reason) ? (WAITS[waiting.reason] as string) : status;
}

export const statusLabel = (status: string): string =>
  status === 'waiting' ? 'needs approval' : status.replaceAll('_', ' ');
