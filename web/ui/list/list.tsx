/** A list that the daemon searches, filters, sorts and pages. */
import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Query } from '../../api/query.js';
import { setParams } from '../../state/address.js';
import { Empty, Problem } from '../page.js';
import { Pager } from '../pager.js';
import { ListControls } from './controls.js';
import { type Found, type ListSearch, ROWS_PER_PAGE } from './search.js';
import { type Rows, SteadyRows } from './steady-rows.js';
import './list.css';

interface Props<Item> {
  noun: string;
  hint: string;
  statuses: readonly string[];
  search: ListSearch;
  query: Query<Found<Item>>;
  rows: Rows<Item>;
  /** For when there are none at all. */
  children: ComponentChildren;
}

const pageParam = (page: number) => ({ page: page > 0 ? String(page + 1) : undefined });

export function List<Item>({ query: { data, error }, rows, children, ...controls }: Props<Item>): VNode {
  const { noun, search } = controls;
  // The last answer stays until the next one comes, so that the list does not blink with each key that is typed.
  const last = useRef<Found<Item> & { search: ListSearch }>();
  if (data || error) last.current = data && { ...data, search };
  const found = last.current;
  const page = search.offset / ROWS_PER_PAGE;
  const pages = Math.max(1, Math.ceil((found?.total ?? 0) / ROWS_PER_PAGE));
  // Entries leave a filter as they run, and can take the last page with them.
  const isPastEnd = data !== undefined && page >= pages;
  useEffect(() => {
    if (isPastEnd) setParams(pageParam(pages - 1), { replace: true });
  }, [isPastEnd, pages]);

  const isNarrowed = [search, found?.search].some((one) => one?.text || one?.status || one?.room);
  if (found?.total === 0 && !isNarrowed) return <Empty title={`No ${noun} yet`}>{children}</Empty>;
  return (
    <>
      <ListControls {...controls} totals={found?.totals} />
      {!found && (error ? <Problem error={error} /> : <p class="muted">Loading…</p>)}
      {found && (
        <SteadyRows items={found.items} rows={rows} answered={JSON.stringify(found.search)}>
          {found.total === 0 && (
            <Empty title={`No ${noun} match`}>
              <button type="button" onClick={() => setParams({ q: '', status: '', room: '' })}>
                Show all {noun}
              </button>
            </Empty>
          )}
          <Pager page={page} pages={pages} hasNext={page + 1 < pages} onTurn={(to) => setParams(pageParam(to))} />
        </SteadyRows>
      )}
    </>
  );
}
