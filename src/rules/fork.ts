/** Which of two branches that one leader signed goes on. The other is superseded, and what can be is carried over. */
import type { Did } from '../identity/did.js';

/** The other members that were found to have each branch. */
export interface Holders {
  readonly own: readonly Did[];
  readonly rival: readonly Did[];
}

/** How far a branch has got since the two parted. */
export interface Progress {
  readonly hasEnded: boolean;
  /** The latest cycle of a mission, or 0. */
  readonly cycle: number;
  /** Results, verdicts, denials, skips and cancelled cycles. */
  readonly outcomes: number;
}

/** For a rival that another member holds. `isOwnShared` is whether any member has the leader's own branch too. */
export function keepsOwnBranch(own: Progress, rival: Progress, isOwnShared: boolean): boolean {
  const lead = Number(own.hasEnded) - Number(rival.hasEnded) || own.cycle - rival.cycle;
  if (isOwnShared) return (lead || own.outcomes - rival.outcomes) >= 0;
  // Results can be carried over, but whole cycles cannot, so those are not given up for a rival that settled nothing.
  return lead > 0 && !rival.hasEnded && rival.outcomes === 0;
}
