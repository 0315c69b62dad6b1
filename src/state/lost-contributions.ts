import { tagOf } from '../protocol/room.js';
import type { AgentState } from '../rules/agent/state.js';
import { type Contribution, lacks } from '../rules/knowledge/contributions.js';
import type { Store } from './store.js';

/** Keeps what the node's agent doc has lost on the disk, until it is written again. */
export function setAside(store: Store, room: string, lost: readonly Contribution[]): void {
  const table = store.table<Contribution[]>('salvage');
  if (lost.length > 0) table.put(tagOf(room), [...(table.get(tagOf(room)) ?? []), ...lost]);
}

/**
 * Format 1 also set aside what a fork had dropped. If a store has any, this gives the changes that put it back, and
 * deletes it in the batch that makes them.
 */
export function salvageOf(store: Store, room: string): ((draft: AgentState) => Contribution[]) | undefined {
  const table = store.table<Contribution[]>('salvage');
  if (!table.get(tagOf(room))?.length) return undefined;
  return (draft) => {
    const all = table.get(tagOf(room)) ?? [];
    table.delete(tagOf(room));
    return all.filter((contribution) => lacks(draft, contribution));
  };
}
