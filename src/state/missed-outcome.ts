import type { Outcome } from '../protocol/ending.js';
import { MAIN_DOC } from '../protocol/ids.js';
import { MISSED } from '../rules/chain/progress.js';
import type { Doc, MissionDoc } from './doc.js';
import type { Logs } from './logs.js';

/** How a doc ended in commits that this node lacks, going by its log's missed ending or by its base. */
export function missedOutcome(
  cache: { logs: Logs; mission(id: string): MissionDoc | undefined },
  { log, name }: Doc,
): Outcome | undefined {
  const [ending, base] = [cache.logs.missed.get(log), cache.logs.snapshots.base(log)];
  if (name === MAIN_DOC) return ending;
  const unknown = { status: 'cancelled', reason: MISSED, ended_at: ending?.ended_at ?? base?.time ?? 0 } as const;
  if (Number(name) >= (base?.cycle ?? 0)) return ending && unknown;
  const { status = 'running', reason, ended_at = 0 } = cache.mission(log)?.state.cycles.get(Number(name)) ?? {};
  return status === 'running' ? unknown : { status, reason, ended_at };
}
