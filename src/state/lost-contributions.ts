import { tagOf } from '../protocol/room.js';
import type { AgentState } from '../rules/agent/state.js';
import { type LastingRecord, lacks } from '../rules/knowledge/contributions.js';
import type { Store } from './store.js';

/** The name that release 0.1.0 gave it on the disk. */
const TABLE = 'salvage';

/** Keeps what the node's agent doc has lost on the disk, until it is written again. */
export function saveLostRecords(store: Store, room: string, lost: readonly LastingRecord[]): void {
  const table = store.table<LastingRecord[]>(TABLE);
  if (lost.length > 0) table.put(tagOf(room), [...(table.get(tagOf(room)) ?? []), ...lost]);
}

/**
 * Format 1 also saved what a fork had dropped. If a store has any, this gives the changes that put it back, and
 * deletes it in the batch that makes them.
 */
export function rewriteOfLostRecords(store: Store, room: string): ((draft: AgentState) => LastingRecord[]) | undefined {
  const table = store.table<LastingRecord[]>(TABLE);
  if (!table.get(tagOf(room))?.length) return undefined;
  return (draft) => {
    const all = table.get(tagOf(room)) ?? [];
    table.delete(tagOf(room));
    return all.filter((record) => lacks(draft, record));
  };
}
