import type { Charter, Commit } from '../../protocol/commit.js';
import type { Report } from '../problems.js';
import type { Successors } from '../successors.js';
import type { AnyDeed } from '../turn.js';
import type { MissionDoc, MissionHeader } from './doc.js';

/** One commit as a mission's checks see it. Its moments count from 0, just before its first act. */
export interface MissionTurn {
  readonly commit: Commit;
  /** It and `header` are as the commit's update, if it has one, leaves them. */
  readonly charter: Charter;
  readonly approversBefore: readonly string[];
  /** Whether the commit updates the limits, which withdraws a request to pass them. */
  readonly hasNewLimits: boolean;
  readonly successors: Successors;
  readonly header: MissionHeader;
  readonly doc: MissionDoc;
  /** Those on the mission itself, not on its cycles. */
  readonly deeds: readonly AnyDeed[];
  readonly report: Report;
}
