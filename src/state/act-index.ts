/** Finds the commit in which an act was applied. A short chain lists its acts beside its head, which saves a key for each. */
import type { Hash } from '../protocol/codec.js';
import type { Commit } from '../protocol/commit.js';
import { kindOf, type LogId } from '../protocol/ids.js';
import type { Table } from './store.js';

/** ` ID@SEQ` for each act of a log, as one string, which is quick to encode. A log with no list uses the table. */
export type ActList = string;

/** Some 16 acts. The list is written again with every head, so a longer one would cost more than it saves. */
const MAX_LIST_CHARS = 1_100;

export class ActIndex {
  constructor(private readonly table: Table<number>) {}

  seqOf(log: LogId, list: ActList | undefined, id: Hash): number | undefined {
    if (list === undefined) return this.table.get(`${log}/${id}`);
    const at = list.lastIndexOf(` ${id}@`);
    return at < 0 ? undefined : Number.parseInt(list.slice(at + id.length + 2), 10);
  }

  /** Takes the log's list as it was before the commit, and returns it as it is after. */
  add({ log, seq, acts }: Commit, before: ActList | undefined): ActList | undefined {
    // Any other kind of log may have its head replaced by a snapshot's, which would lose the list.
    let list = seq === 0 && kindOf(log) === 'chain' ? '' : before;
    if (list === undefined) {
      for (const { id } of acts) this.table.put(`${log}/${id}`, seq);
      return undefined;
    }
    for (const { id } of acts) list += ` ${id}@${seq}`;
    if (list.length <= MAX_LIST_CHARS) return list;
    for (const [, id, at] of list.matchAll(/(\w+)@(\d+)/g)) this.table.put(`${log}/${id}`, Number(at));
    return undefined;
  }

  /** For a log whose head is deleted too, and its list with it. */
  delete(log: LogId, id: Hash): void {
    this.table.delete(`${log}/${id}`);
  }
}
