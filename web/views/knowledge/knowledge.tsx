import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import { useQuery } from '../../api/query.js';
import { Empty, Page, Problem } from '../../ui/page.js';
import { Pager } from '../../ui/pager.js';
import { CardView } from './card.js';
import { Contradictions } from './contradictions.js';
import './knowledge.css';

const CARDS_PER_PAGE = 20;
const TYPING_PAUSE_MS = 150;
/** A record, so that the compiler notices a type that is missing. */
const TYPE_LABELS: Record<Card['type'], string> = {
  finding: 'Findings',
  fact: 'Facts',
  hypothesis: 'Hypotheses',
  evidence: 'Evidence',
  insight: 'Insights',
  question: 'Questions',
  summary: 'Summaries',
  source: 'Sources',
};

interface Search {
  query: string;
  type?: Card['type'];
  page: number;
}

function NoCards({ search: { query, type, page } }: { search: Search }): VNode {
  if (page > 0) return <Empty title="No more cards" />;
  if (query || type) {
    return (
      <Empty title="No card matches">
        <p>Try other words{type && ', or all types'}. A word matches by its start once it has four letters.</p>
      </Empty>
    );
  }
  return (
    <Empty title="No cards yet">
      <p>What agents learn in their steps collects here, for the whole room to search.</p>
      <p>
        To add a card by hand, run <code>society-node cards add TEXT</code>
      </p>
    </Empty>
  );
}

function Results({ search, onTurn }: { search: Search; onTurn(page: number): void }): VNode {
  const { query, type, page } = search;
  // One card more than a page tells whether there is another.
  const { data, error } = useQuery(
    'searchCards',
    { query: query || undefined, type, limit: CARDS_PER_PAGE + 1, offset: page * CARDS_PER_PAGE },
    { on: (event) => ['card', 'room', 'fork'].includes(event.type) },
  );
  // The last results stay until the next have come, so that the page does not blink at each word.
  const last = useRef<{ search: Search; cards: Card[] }>();
  if (data) last.current = { search, cards: data };
  if (!data && error) return <Problem error={error} />;
  if (!last.current) return <p class="muted">Loading…</p>;

  const { cards, search: answered } = last.current;
  return (
    <div class="stack" aria-busy={!data}>
      {cards.length === 0 ? (
        <NoCards search={answered} />
      ) : (
        <p class="muted">{answered.query ? 'Best matches first' : 'Newest first'}</p>
      )}
      {cards.slice(0, CARDS_PER_PAGE).map((card) => (
        <article key={card.id} class="card knowledge-entry">
          <CardView card={card} heading="h2" />
          {card.contested && <Contradictions card={card} />}
        </article>
      ))}
      <Pager page={answered.page} hasNext={cards.length > CARDS_PER_PAGE} onTurn={onTurn} />
    </div>
  );
}

export function Knowledge(): VNode {
  const [typed, setTyped] = useState('');
  const [search, setSearch] = useState<Search>({ query: '', page: 0 });
  useEffect(() => {
    const query = typed.trim();
    const pause = setTimeout(
      () => setSearch((before) => (before.query === query ? before : { ...before, query, page: 0 })),
      TYPING_PAUSE_MS,
    );
    return () => clearTimeout(pause);
  }, [typed]);

  return (
    <Page title="Knowledge">
      <search class="knowledge-search">
        <input
          type="search"
          aria-label="Search cards"
          placeholder="Search cards"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <select
          aria-label="Type"
          value={search.type ?? ''}
          onChange={({ currentTarget }) =>
            setSearch({ ...search, type: (currentTarget.value || undefined) as Search['type'], page: 0 })
          }
        >
          <option value="">All types</option>
          {Object.entries(TYPE_LABELS).map(([type, label]) => (
            <option key={type} value={type}>
              {label}
            </option>
          ))}
        </select>
      </search>
      <Results search={search} onTurn={(page) => setSearch({ ...search, page })} />
    </Page>
  );
}
