import type { Cycle } from '../../operations/missions.js';
import { outcomeOf, progressText } from '../../views/outcome.js';
import { shortId } from '../ids.js';
import { table } from './table.js';
import { elapsed, oneLine, timestamp } from './text.js';

const NOTE_CHARS = 300;

export function cycleTable(cycles: Cycle[]): string[] {
  const rows = cycles.map(({ chain_id, status, progress, startedAt, endedAt, reason, note }) => [
    shortId(chain_id),
    outcomeOf({ status, progress }),
    timestamp(startedAt),
    endedAt === undefined ? '' : elapsed(endedAt - startedAt),
    oneLine([progress && `${progressText(progress)}.`, reason, note].filter(Boolean).join(' '), NOTE_CHARS),
  ]);
  return table(rows, ['CYCLE', 'STATUS', 'STARTED', 'TOOK', '']);
}
