import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { FoundChain } from '../../../src/operations/search.js';
import { type Freshness, useQuery } from '../../api/query.js';
import { List } from '../../ui/list/list.js';
import { useListSearch } from '../../ui/list/search.js';
import type { Rows } from '../../ui/list/steady-rows.js';
import { Page } from '../../ui/page.js';
import { ChainRow } from './row.js';

const STATUSES = ['open', 'running', 'completed', 'incomplete', 'failed', 'cancelled'] as const;

const FRESHNESS: Freshness = {
  on: ({ type }) =>
    ['chain', 'step', 'approval', 'question', 'mission', 'peer', 'leader', 'room', 'fork'].includes(type),
  everyMs: 5_000,
};

const ROWS: Rows<FoundChain> = {
  columns: [
    ['Goal', 'title'],
    ['Status', 'state'],
    ['Leader', 'leader'],
    ['Started', 'started'],
  ],
  idOf: ({ chain_id }) => chain_id,
  row: (chain) => <ChainRow key={chain.chain_id} chain={chain} />,
  useFresh: (id) =>
    useQuery('searchChains', { text: id, sort: 'oldest' }, FRESHNESS).data?.items.find((one) => one.chain_id === id),
};

export function ChainList(): VNode {
  const search = useListSearch(STATUSES, 'newest');
  const query = useQuery('searchChains', search, FRESHNESS);
  const summon = (
    <Link class="button primary" href="/chains/new">
      Summon a chain
    </Link>
  );
  return (
    <Page title="Chains" actions={summon}>
      <List noun="chains" hint="Search by goal or ID" statuses={STATUSES} search={search} query={query} rows={ROWS}>
        <p>A chain is a goal split into steps, which the room's agents take and review.</p>
        <p>
          <Link href="/chains/new">Start one here</Link>, or run <code>society-node summon GOAL</code>
        </p>
      </List>
    </Page>
  );
}
