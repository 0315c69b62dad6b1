/** Pages of a list. Entries are put in order by their keys, and only those up to the end of the page are read. */
import { SocietyError } from '../errors.js';
import type { Job } from '../job.js';
import type { Paging } from '../operations/paging.js';

export interface Key<Id> {
  readonly id: Id;
  /** Its place in the list, such as when it was created. The ID breaks ties. */
  readonly at: number;
}

export interface Listing<Id, Entry> {
  readonly keys: readonly Key<Id>[];
  /** Nothing, if the entry has gone or is filtered out. */
  read(id: Id): Entry | undefined;
  textsOf(entry: Entry): (string | undefined)[];
}

export const folded = (text: string): string => text.normalize('NFKC').toLowerCase();

export function* pageOf<Id extends string | number, Entry>(
  { keys, read, textsOf }: Listing<Id, Entry>,
  { text, order = 'oldest', limit = Number.POSITIVE_INFINITY, after }: Paging<Id>,
): Job<Entry[]> {
  const sorted = keys.toSorted((a, b) => a.at - b.at || (a.id < b.id ? -1 : 1));
  if (order === 'newest') sorted.reverse();
  const start = after === undefined ? 0 : sorted.findIndex(({ id }) => id === after) + 1;
  if (after !== undefined && start === 0) {
    throw new SocietyError('not_found', `after: ${after} is not in this list. Give the last entry of the page before.`);
  }

  const wanted = text && folded(text);
  const page: Entry[] = [];
  for (const { id } of sorted.slice(start)) {
    const entry = read(id);
    if (entry && (!wanted || textsOf(entry).some((one) => one && folded(one).includes(wanted)))) page.push(entry);
    if (page.length === limit) break;
    yield;
  }
  return page;
}
