import { tagOf } from '../protocol/room.js';
import type { AgentState } from '../rules/agent/state.js';
import { type Contribution, lacks } from '../rules/knowledge/contributions.js';
import type { Store } from './store.js';

/**
 * Format 1 set aside what a fork had dropped from the node's agent doc, until it was written again. If a store still has
 * any, this gives the changes that put it back, and deletes it in the batch that makes them.
 */
export function salvageOf(store: Store, room: string): ((draft: AgentState) => Contribution[]) | undefined {
  const table = store.table<Contribution[]>('salvage');
  const dropped = table.get(tagOf(room)) ?? [];
  if (dropped.length === 0) return undefined;
  return (draft) => {
    table.delete(tagOf(room));
    return dropped.filter((contribution) => lacks(draft, contribution));
  };
}
