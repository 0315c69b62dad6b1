import type { VNode } from 'preact';
import { type Move, type Params, setParams } from '../../state/address.js';
import { spelt } from '../prose.js';
import { useRooms } from '../room-picker.js';
import { type ListSearch, SEARCH_CHARS, SORT_LABELS } from './search.js';

interface Props {
  /** Such as "chains". */
  noun: string;
  hint: string;
  statuses: readonly string[];
  search: ListSearch;
  /** Unset until the daemon has answered. */
  totals?: Record<string, number>;
}

const change = (params: Params, move?: Move): void => setParams({ ...params, page: undefined }, move);

export function ListControls({ noun, hint, statuses, search, totals }: Props): VNode {
  const rooms = useRooms();
  const all = Object.values(totals ?? {}).reduce((sum, count) => sum + count, 0);
  return (
    <>
      <search class="row list-search">
        <input
          type="search"
          aria-label={`Search ${noun}`}
          placeholder={hint}
          maxLength={SEARCH_CHARS}
          value={search.text}
          onInput={({ currentTarget }) => change({ q: currentTarget.value }, { replace: true })}
        />
        {(rooms.length > 1 || search.room) && (
          <select
            aria-label="Room"
            value={search.room ?? ''}
            onChange={({ currentTarget }) => change({ room: currentTarget.value })}
          >
            <option value="">All rooms</option>
            {rooms.map(({ room_id, name }) => (
              <option key={room_id} value={room_id}>
                {spelt(name)}
              </option>
            ))}
          </select>
        )}
        <select
          aria-label="Order"
          value={search.sort}
          onChange={({ currentTarget }) => change({ sort: currentTarget.value })}
        >
          {Object.entries(SORT_LABELS).map(([sort, label]) => (
            <option key={sort} value={sort}>
              {label}
            </option>
          ))}
        </select>
      </search>
      <fieldset class="row list-filters" aria-label="Status">
        {[undefined, ...statuses].map((status) => (
          <button key={status} type="button" aria-pressed={status === search.status} onClick={() => change({ status })}>
            {status ?? 'all'}{' '}
            {totals && <span class="muted">{(status ? (totals[status] ?? 0) : all).toLocaleString('en')}</span>}
          </button>
        ))}
      </fieldset>
    </>
  );
}
