/** What a leader decided about a mission itself in one commit. */
import { type Did, shortDid } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import type { Decision } from '../decisions.js';
import { ONLY } from '../records.js';
import type { MissionDoc } from './doc.js';

const isDid = (value: unknown): value is Did => typeof value === 'string' && value.startsWith('did:');

/** Those that decide who may do what come first, since a long line is cut. A plan is only named. */
export function gistOfChanges({
  plan,
  params,
  goal,
  approvers,
  gates,
  team,
  ...rest
}: Record<string, unknown>): string {
  const shown = (value: unknown): string => {
    if (Array.isArray(value)) return `[${value.map(shown).join(', ')}]`;
    if (isDid(value)) return shortDid(value);
    return typeof value === 'string' ? value : value === null ? 'none' : JSON.stringify(value);
  };
  const valued = Object.entries({ approvers, gates, team, ...rest }).filter(([, value]) => value !== undefined);
  const named = Object.entries({ goal, plan, params }).filter(([, value]) => value !== undefined);
  const parts = [
    ...named.map(([field]) => `new ${field}`),
    ...valued.map(([field, value]) => `${field} ${shown(value)}`),
  ];
  return parts.join('; ') || 'no change';
}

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
