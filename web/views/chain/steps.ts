/** Small questions about steps. The rules' own versions would bring their schemas into the bundle. */
import type { Chain, Step } from '../../../src/operations/shapes.js';

export const hasEnded = ({ status }: Chain): boolean => status !== 'open' && status !== 'running';
export const isHeld = ({ status }: Step): boolean => status === 'claimed' || status === 'executing';
export const isStuck = ({ status }: Step): boolean => status === 'failed' || status === 'rejected';
export const isDone = ({ status }: Step): boolean => status === 'completed' || status === 'skipped';

export const parentsOf = ({ depends_on, reviews = [] }: Step): string[] => [...new Set([...depends_on, ...reviews])];

/** A step at its gate is `pending` like any other, but it is the one that a person has to find. */
export const shownStatus = (step: Step): string => (step.waiting?.reason === 'approval' ? 'waiting' : step.status);
export const statusLabel = (status: string): string => (status === 'waiting' ? 'needs approval' : status);
