import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import { useQuery } from '../../api/query.js';
import { Loaded } from '../../ui/page.js';
import { CardLink, CardView } from './card.js';
import { changesCards } from './changes.js';

/** Each card takes its own request, and one card can have 200 contradictions. */
const CARDS_AT_ONCE = 3;

function ContradictingCard({ id }: { id: string }): VNode {
  const other = useQuery('getCard', { id }, { on: changesCards });
  return (
    <Loaded query={other}>
      {(card) =>
        card.retracted || card.withdrawn ? (
          <p class="muted">
            {card.retracted ? 'Retracted' : `Source ${card.withdrawn}`}: <CardLink card={card} />
          </p>
        ) : (
          <CardView card={{ ...card, contested: false }} heading="h3" />
        )
      }
    </Loaded>
  );
}

/** The cards at odds with this one, whichever way the link was made. */
export function Contradictions({ card: { id, links } }: { card: Card }): VNode {
  const [shown, setShown] = useState(CARDS_AT_ONCE);
  const others = [
    ...new Set(links.filter(({ type }) => type === 'contradicts').map(({ from, to }) => (from === id ? to : from))),
  ];
  return (
    <section class="note wait stack contradictions" aria-label="Contradicted by">
      <small>Contradicted by</small>
      {others.length === 0 && <p class="muted">A card beyond the links that this one lists.</p>}
      {others.slice(0, shown).map((other) => (
        <ContradictingCard key={other} id={other} />
      ))}
      {others.length > shown && (
        <button type="button" onClick={() => setShown(shown + CARDS_AT_ONCE)}>
          Show more ({others.length - shown} left)
        </button>
      )}
    </section>
  );
}
