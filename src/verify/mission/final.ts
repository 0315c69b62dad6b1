/** Final: a mission's terms, checkpoints and ending stay as they were written. */
import { isDeepStrictEqual } from 'node:util';
import { quote } from '../problems.js';
import { ONLY } from '../records.js';
import type { MissionTurn } from './turn.js';

export function checkFinal({ commit, doc, report }: MissionTurn): void {
  const { course, courseBefore } = doc;
  if (doc.header.changes.get(ONLY)?.before) report('Final', "the mission's header was rewritten");
  for (const [cycle, { before }] of doc.checkpoints.changes) {
    const isDue =
      cycle === '0' ? commit.seq === 0 : (doc.cycles.changes.get(cycle)?.after.status ?? 'running') !== 'running';
    if (before !== undefined) report('Final', `the checkpoint ${quote(cycle)} was rewritten`);
    else if (!isDue) report('Order', `the checkpoint ${quote(cycle)} was not saved as its cycle ended`);
  }
  if (courseBefore.ended_at !== undefined && !isDeepStrictEqual(course, courseBefore)) {
    report('Final', 'the mission had ended, and has been reopened or changed');
  } else if (courseBefore.ending && !isDeepStrictEqual(course.ending, courseBefore.ending)) {
    report('Final', "the mission's ending was undone or changed");
  }
}
