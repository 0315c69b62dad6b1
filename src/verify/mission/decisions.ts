/** What a leader decided about a mission itself in one commit. */
import type { Commit } from '../../protocol/commit.js';
import type { Decision } from '../decisions.js';
import { ONLY } from '../records.js';
import type { MissionDoc } from './doc.js';

/** `cycle` is set on a decision that starts or ends one. All of them follow the commit's acts. */
export function* missionDecisionsOf({ acts }: Commit, doc: MissionDoc): Generator<Decision & { cycle?: string }> {
  const position = acts.length;
  const { course, courseBefore } = doc;
  const header = doc.header.changes.get(ONLY);
  if (header && !header.before) yield { position, type: 'mission_created', detail: header.after.goal };
  for (const [cycle, { before, after }] of doc.cycles.changes) {
    if (after.status === 'running' || after.status === before?.status) continue;
    yield { position, cycle, type: `cycle_${after.status}`, detail: after.reason };
    if (doc.checkpoints.changes.has(cycle)) yield { position, cycle, type: 'checkpoint' };
  }
  const isOpen = course.hours?.isOpen;
  if (isOpen !== undefined && isOpen !== (courseBefore.hours?.isOpen ?? true)) {
    yield { position, type: isOpen ? 'window_opened' : 'window_closed' };
  }
  for (const { before, after } of doc.requests.changes.values()) {
    if (!before) yield { position, type: 'approval_asked', detail: after.details };
  }
  for (const [cycle, { before }] of doc.cycles.changes) if (!before) yield { position, cycle, type: 'cycle_started' };
  if (course.ending && course.ended_at !== undefined && courseBefore.ended_at === undefined) {
    yield { position, type: `mission_${course.ending.status}`, detail: course.ending.reason };
  }
}
