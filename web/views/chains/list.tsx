import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { ChainSummary } from '../../../src/operations/shapes.js';
import { useQuery } from '../../api/query.js';
import { Empty, Loaded, Page } from '../../ui/page.js';
import { Pager } from '../../ui/pager.js';
import { ChainRow } from './row.js';
import './list.css';

const CHAINS_PER_PAGE = 25;
const FILTERS = ['all', 'open', 'running', 'completed', 'failed', 'cancelled'] as const;
type Filter = (typeof FILTERS)[number];

/** Kept outside the component, so that opening a chain and coming back restores the place in the list. */
let lastPlace: { filter: Filter; page: number } = { filter: 'all', page: 0 };

export function forgetPlaceInList(): void {
  lastPlace = { filter: 'all', page: 0 };
}

function Table({ chains }: { chains: ChainSummary[] }): VNode {
  return (
    <div class="card chain-list">
      <table>
        <thead>
          <tr>
            <th>Goal</th>
            <th>Status</th>
            <th>Steps done</th>
            <th>Leader</th>
            <th>Started</th>
          </tr>
        </thead>
        <tbody>
          {chains.map((chain) => (
            <ChainRow key={chain.chain_id} chain={chain} />
          ))}
        </tbody>
      </table>
    </div>
  );
}

function Filtered({ oldestFirst }: { oldestFirst: ChainSummary[] }): VNode {
  const [place, setPlace] = useState(lastPlace);
  useEffect(() => {
    lastPlace = place;
  }, [place]);
  const passing = (filter: Filter): ChainSummary[] =>
    oldestFirst.filter(({ status }) => filter === 'all' || status === filter);
  const chains = passing(place.filter).reverse();
  const pages = Math.ceil(chains.length / CHAINS_PER_PAGE);
  // Chains leave a filter as they run, and can take the last page with them.
  const page = Math.max(0, Math.min(place.page, pages - 1));

  return (
    <>
      <fieldset class="row chain-filters" aria-label="Status">
        {FILTERS.map((filter) => (
          <button
            key={filter}
            type="button"
            aria-pressed={filter === place.filter}
            onClick={() => setPlace({ filter, page: 0 })}
          >
            {filter} <span class="muted">{passing(filter).length.toLocaleString('en')}</span>
          </button>
        ))}
      </fieldset>
      {chains.length === 0 ? (
        <Empty title={`No ${place.filter} chains`} />
      ) : (
        <Table chains={chains.slice(page * CHAINS_PER_PAGE, (page + 1) * CHAINS_PER_PAGE)} />
      )}
      <Pager page={page} pages={pages} hasNext={page + 1 < pages} onTurn={(to) => setPlace({ ...place, page: to })} />
    </>
  );
}

export function ChainList(): VNode {
  const chains = useQuery(
    'listChains',
    {},
    { on: ({ type }) => ['chain', 'step', 'leader', 'room', 'fork'].includes(type) },
  );
  const summon = (
    <Link class="button primary" href="/chains/new">
      Summon a chain
    </Link>
  );
  return (
    <Page title="Chains" actions={summon}>
      <Loaded query={chains}>
        {(all) =>
          all.length > 0 ? (
            <Filtered oldestFirst={all} />
          ) : (
            <Empty title="No chains yet">
              <p>A chain is a goal split into steps, which the room's agents take and review.</p>
              <p>
                <Link href="/chains/new">Start one here</Link>, or run <code>society-node summon GOAL</code>
              </p>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
