/** Predicates on steps. Importing the rules' own versions would bring their schemas into the bundle. */
import type { Chain, Step } from '../../../src/operations/shapes.js';

export const hasEnded = ({ status, ended_at }: Chain): boolean =>
  status !== 'open' && status !== 'running' && ended_at !== undefined;
export const isHeld = ({ status }: Step): boolean => status === 'claimed' || status === 'executing';
export const isStuck = ({ status }: Step): boolean => status === 'failed' || status === 'rejected';
export const isDone = ({ status }: Step): boolean => status === 'completed' || status === 'skipped';

export const parentsOf = ({ depends_on, reviews = [] }: Step): string[] => [...new Set([...depends_on, ...reviews])];

/** A step that waits for approval is `pending` like any other, but is shown apart because a person has to act on it. */
export const shownStatus = (step: Step): string => (step.waiting?.reason === 'approval' ? 'waiting' : step.status);
export const statusLabel = (status: string): string => (status === 'waiting' ? 'needs approval' : status);
