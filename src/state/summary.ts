import { cycleOf } from '../protocol/ids.js';
import { MEASURES, type Measure, type Usage } from '../protocol/intents.js';
import { addUsage, type LateEntry, type Spent, spentOf } from '../rules/budget/meter.js';
import { spentOnTime, withResults } from '../rules/chain/budget.js';
import { type Progress, progressOf } from '../rules/chain/progress.js';
import type { ChainStatus } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';

/** What a list shows of a chain. Kept on disk for finished and parked chains, so that listing them loads none. */
export interface ChainSummary {
  readonly chain_id: string;
  readonly mission_id?: string;
  readonly cycle?: number;
  readonly room_id: string;
  readonly goal: string;
  readonly status: ChainStatus;
  readonly leader: string;
  readonly template?: string;
  readonly reason?: string;
  readonly created_at: number;
  readonly ended_at?: number;
  readonly progress: Progress;
  readonly spent: Spent;
  readonly unreported: Record<Measure, number>;
}

/** Release 0.1.0 stored no spending in a summary, and counted skipped steps as done. */
export const isFromOldRelease = (stored: Partial<ChainSummary>): boolean => stored.spent === undefined;

export function withLateUsage(summary: ChainSummary, entries: readonly LateEntry[]): ChainSummary {
  if (entries.length === 0) return summary;
  const onTime = { cost: summary.spent.cost ?? undefined, tokens: summary.spent.tokens ?? undefined };
  const unreported = { ...summary.unreported };
  for (const measure of MEASURES) {
    const reports = entries.filter((entry) => entry.isReport && entry[measure] !== undefined);
    unreported[measure] = Math.max(0, unreported[measure] - reports.length);
  }
  return { ...summary, spent: spentOf(entries.reduce<Usage>(addUsage, onTime)), unreported };
}

/** For a cycle, it lacks the late usage that its mission holds. */
export function summaryOf(chain: ChainState, room: string, leader: string): ChainSummary {
  const { goal, template, created_at } = chain.header;
  const { status, reason, ended_at } = chain.progress;
  const summary = {
    chain_id: chain.id,
    ...cycleOf(chain.id),
    room_id: room,
    goal,
    status,
    leader,
    template,
    reason,
    created_at,
    ended_at,
    progress: progressOf(chain),
    spent: spentOf(spentOnTime(chain)),
    unreported: { cost: withResults(chain, 'cost').unreported, tokens: withResults(chain, 'tokens').unreported },
  };
  return withLateUsage(summary, chain.late.entriesOf());
}
