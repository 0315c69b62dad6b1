import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import { useParam } from '../../state/address.js';
import { Page } from '../../ui/page.js';
import { AddCard } from './add-card.js';
import { OpenCard } from './open-card.js';
import { useKnowledgeRoute } from './route.js';
import { Search } from './search.js';
import './knowledge.css';

export function Knowledge(): VNode {
  const [card] = useParam('card');
  const [isAdding] = useParam('add');
  const route = useKnowledgeRoute();
  const back = (
    <Link class="button" href={route()}>
      Back to the cards
    </Link>
  );
  if (card) {
    return (
      <Page key={card} title="Card" actions={back}>
        <OpenCard id={card} />
      </Page>
    );
  }
  if (isAdding) {
    return (
      <Page key="add" title="Add a card" actions={back}>
        <AddCard />
      </Page>
    );
  }
  const add = (
    <Link class="button primary" href={route({ add: '1' })}>
      Add a card
    </Link>
  );
  return (
    <Page title="Knowledge" actions={add}>
      <Search />
    </Page>
  );
}
