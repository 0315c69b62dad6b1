import type { Warning } from '../operations/shapes.js';
import { counted } from '../protocol/counted.js';
import type { LogId } from '../protocol/ids.js';
import type { Logs } from '../state/logs.js';

/** What to tell the owner of a node that no member of `room` has yet confirmed. It holds with no unfinished work too. */
export function restoredWarning(room: string): Warning {
  return {
    code: 'recovering',
    message: `This node was restored, copied or repaired, and may lack work in "${room}" until it meets a member.`,
    remedy: 'Start a member, or name one with --peer. If none will come back, run: society-node recover --alone',
  };
}

interface Gap {
  readonly log: LogId;
  readonly from: number;
  readonly missing: readonly { seq: number; isOrphan?: boolean }[];
}

/** Names each commit that a repair could not read, and that no member has returned since. */
export function gapWarning({ log, from, missing }: Gap, logs: Pick<Logs, 'head'>): Warning {
  const next = (logs.head(log)?.seq ?? -1) + 1;
  // A log that has gone on along another branch still lacks the same commits.
  const start = missing.some(({ seq }) => seq < next) ? from : Math.max(from, next);
  const orphans = missing.filter(({ isOrphan }) => isOrphan).map(({ seq }) => seq);
  const ends = [...orphans, (missing.at(-1)?.seq ?? start) + 1];
  const unreadable = ends.flatMap((end, at) => {
    const first = (ends[at - 1] ?? start - 1) + 1;
    if (first >= end) return [];
    return first === end - 1 ? `commit ${first}` : `commits ${first} to ${end - 1}`;
  });
  const what = unreadable.length > 0 ? unreadable.join(', ') : `a blob of commit ${ends[0]}`;
  const kept =
    orphans.length > 0 ? ` It keeps ${counted(orphans.length, 'whole commit')} that it cannot apply until then.` : '';
  return {
    code: 'recovering',
    message: `This node cannot read ${what} of ${log}, and waits for a member to return that.${kept}`,
    remedy: `Start a member that has it. To give up the log from commit ${start} on, run: society-node recover --alone`,
  };
}
