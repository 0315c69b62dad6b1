/** A search of chains or missions. It goes through their index, and reads whole only those on the page. */
import type { Job } from '../job.js';
import type { Search } from '../operations/search.js';
import type { Listed } from '../state/catalogue.js';
import { folded } from './page.js';

/** Looking at one entry costs far less than a pause. */
const ENTRIES_PER_PIECE = 250;

export interface Searched<Item> {
  readonly index: readonly Listed[];
  /** With its status and all of its text. Nothing, if it has gone. */
  whole(id: string): Listed | undefined;
  read(id: string): Item | undefined;
}

type Order = (a: Listed, b: Listed) => number;
const oldest: Order = (a, b) => a.at - b.at || (a.id < b.id ? -1 : 1);
const newest: Order = (a, b) => oldest(b, a);

function orderOf(sort: Search['sort']): Order {
  if (sort === 'unfinished') return (a, b) => Number(a.hasEnded) - Number(b.hasEnded) || newest(a, b);
  if (sort !== 'name') return sort === 'oldest' ? oldest : newest;
  const { compare } = new Intl.Collator('en', { numeric: true });
  return (a, b) => compare(a.text, b.text) || newest(a, b);
}

/** IDs are hexadecimal, so a short word such as "21" or "add" would be found in the middle of many. */
const namesId = (id: string, word: string): boolean =>
  word.length >= 4 && (id.startsWith(word, id.indexOf('_') + 1) || (word.includes('_') && id.startsWith(word)));

export function* search<Item>(
  { index, whole, read }: Searched<Item>,
  { text = '', status, sort, offset, limit }: Search,
): Job<{ items: Item[]; total: number; totals: Record<string, number> }> {
  const words = folded(text).split(/\s+/).filter(Boolean);
  const matches = ({ id, text }: Listed): boolean => {
    const searched = words.length > 0 ? folded(text) : '';
    return words.every((word) => searched.includes(word) || namesId(id, word));
  };

  const totals = new Map<string, number>();
  const found: Listed[] = [];
  for (const [at, brief] of index.entries()) {
    const isMatch = matches(brief);
    const isUnsure = isMatch ? brief.status === undefined : brief.isTextCut;
    const entry = isUnsure ? whole(brief.id) : brief;
    if (entry?.status !== undefined && (isUnsure ? matches(entry) : isMatch)) {
      totals.set(entry.status, (totals.get(entry.status) ?? 0) + 1);
      if (status === undefined || entry.status === status) found.push(brief);
    }
    if (isUnsure || at % ENTRIES_PER_PIECE === 0) yield;
  }

  const items: Item[] = [];
  for (const { id } of found.sort(orderOf(sort)).slice(offset, offset + limit)) {
    const item = read(id);
    if (item) items.push(item);
    yield;
  }
  return { items, total: found.length, totals: Object.fromEntries(totals) };
}
