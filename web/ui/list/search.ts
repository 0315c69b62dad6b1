/** A list's search, filters, order and page, which are all kept in the address. */
import type { Search } from '../../../src/operations/search.js';
import { ordinalIn, useParam } from '../../state/address.js';

export const ROWS_PER_PAGE = 25;
export const SEARCH_CHARS = 1_000;

export type Sort = Search['sort'];
export const SORT_LABELS: Record<Sort, string> = {
  newest: 'Newest first',
  oldest: 'Oldest first',
  unfinished: 'Unfinished first',
  name: 'A to Z',
};

export interface ListSearch<Status extends string = string> extends Search {
  readonly text: string;
  readonly status?: Status;
  readonly room?: string;
}

export interface Found<Item> {
  items: Item[];
  total: number;
  totals: Record<string, number>;
}

/** A value that the address should not have, as in a mistyped link, counts as unset. */
export function useListSearch<Status extends string>(statuses: readonly Status[], usualSort: Sort): ListSearch<Status> {
  const [text] = useParam('q');
  const [status] = useParam('status');
  const [room] = useParam('room');
  const [sort] = useParam('sort');
  const [page] = useParam('page');
  return {
    text: text.slice(0, SEARCH_CHARS),
    status: statuses.find((one) => one === status),
    room: room || undefined,
    sort: Object.hasOwn(SORT_LABELS, sort) ? (sort as Sort) : usualSort,
    offset: ((ordinalIn(page) ?? 1) - 1) * ROWS_PER_PAGE,
    limit: ROWS_PER_PAGE,
  };
}
