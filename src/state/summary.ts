import { cycleOf } from '../protocol/ids.js';
import type { ChainStatus } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';

/** What a list shows of a chain. Kept on disk for finished chains, so that listing them loads none. */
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
  readonly progress: { done: number; total: number };
}

export function summaryOf(chain: ChainState, room: string, leader: string): ChainSummary {
  const { goal, template, created_at } = chain.header;
  const { status, reason, ended_at } = chain.progress;
  const progress = { done: chain.doneCount, total: chain.graph.size };
  return {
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
    progress,
  };
}
