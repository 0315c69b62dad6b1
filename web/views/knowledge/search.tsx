import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import type { Input } from '../../api/client.js';
import { useQuery } from '../../api/query.js';
import { type Move, ordinalIn, type Params, setParams } from '../../state/address.js';
import { useDirectory } from '../../ui/agent.js';
import { Empty, Problem } from '../../ui/page.js';
import { Pager } from '../../ui/pager.js';
import { spelt } from '../../ui/prose.js';
import { CardView, TYPE_LABELS, tagsIn } from './card.js';
import { changesCards } from './changes.js';
import { Contradictions } from './contradictions.js';
import { useFilters } from './route.js';
import { useSettled } from './use-settled.js';

const CARDS_PER_PAGE = 20;

interface Asked {
  filter: Input<'searchCards'>;
  /** Counts from 0. */
  page: number;
}

function NoCards({ asked: { filter, page } }: { asked: Asked }): VNode {
  const isFiltered = filter.type || filter.tags || filter.room;
  if (page > 0) return <Empty title="No more cards" />;
  if (filter.query || isFiltered) {
    return (
      <Empty title="No card matches">
        <p>
          Try other words{isFiltered && ', or fewer filters'}. A word matches by its start once it has four letters.
        </p>
      </Empty>
    );
  }
  return (
    <Empty title="No cards yet">
      <p>What agents learn in their steps collects here, for the whole room to search. You can add a card too.</p>
    </Empty>
  );
}

function Results({ asked }: { asked: Asked }): VNode {
  // One card more than a page tells whether there is another.
  const { data, error } = useQuery(
    'searchCards',
    { ...asked.filter, limit: CARDS_PER_PAGE + 1, offset: asked.page * CARDS_PER_PAGE },
    { on: changesCards },
  );
  // The last results stay until the next have come, so that the page does not blink at each word.
  const last = useRef<{ answered: Asked; cards: Card[] }>();
  if (data) last.current = { answered: asked, cards: data };
  if (!data && error) return <Problem error={error} />;
  if (!last.current) return <p class="muted">Loading…</p>;

  const { cards, answered } = last.current;
  return (
    <div class="stack" aria-busy={!data}>
      {cards.length === 0 ? (
        <NoCards asked={answered} />
      ) : (
        <p class="muted">{answered.filter.query ? 'Best matches first' : 'Newest first'}</p>
      )}
      {cards.slice(0, CARDS_PER_PAGE).map((card) => (
        <article key={card.id} class="card knowledge-entry">
          <CardView card={card} heading="h2" />
          {card.contested && <Contradictions card={card} />}
        </article>
      ))}
      <Pager
        page={answered.page}
        hasNext={cards.length > CARDS_PER_PAGE}
        onTurn={(page) => setParams({ page: page > 0 ? String(page + 1) : undefined })}
      />
    </div>
  );
}

const filterBy = (params: Params, move?: Move): void => setParams({ ...params, page: undefined }, move);

export function Search(): VNode {
  const { q, type, tags, room, retracted, page } = useFilters();
  const rooms = useDirectory().self?.rooms ?? [];
  const wantedTags = tagsIn(useSettled(tags));
  const filter = {
    query: useSettled(q).trim() || undefined,
    type: Object.hasOwn(TYPE_LABELS, type) ? (type as Card['type']) : undefined,
    tags: wantedTags.length > 0 ? wantedTags : undefined,
    room: room || undefined,
    includeRetracted: retracted !== '',
  };
  return (
    <>
      <search class="row knowledge-search">
        <input
          type="search"
          aria-label="Search cards"
          placeholder="Search cards"
          value={q}
          onInput={({ currentTarget }) => filterBy({ q: currentTarget.value }, { replace: true })}
        />
        <input
          aria-label="Tags"
          placeholder="Tags"
          size={10}
          value={tags}
          onInput={({ currentTarget }) => filterBy({ tags: currentTarget.value }, { replace: true })}
        />
        <select
          aria-label="Type"
          value={filter.type ?? ''}
          onChange={({ currentTarget }) => filterBy({ type: currentTarget.value })}
        >
          <option value="">All types</option>
          {Object.entries(TYPE_LABELS).map(([name, label]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
        {(rooms.length > 1 || room) && (
          <select
            aria-label="Room"
            value={room}
            onChange={({ currentTarget }) => filterBy({ room: currentTarget.value })}
          >
            <option value="">All rooms</option>
            {rooms.map(({ room_id, name, kind }) => (
              <option key={room_id} value={room_id}>
                {spelt(name)} ({kind})
              </option>
            ))}
          </select>
        )}
        <label class="row">
          <input
            type="checkbox"
            checked={filter.includeRetracted}
            onChange={({ currentTarget }) => filterBy({ retracted: currentTarget.checked ? '1' : undefined })}
          />
          With retracted and withdrawn
        </label>
      </search>
      <Results asked={{ filter, page: (ordinalIn(page) ?? 1) - 1 }} />
    </>
  );
}
