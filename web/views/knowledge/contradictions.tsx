import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import { useQuery } from '../../api/query.js';
import { Loaded } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { CardView } from './card.js';

/** Each is a call of its own, and a card can have 200. */
const RIVALS_AT_ONCE = 3;

function Rival({ id }: { id: string }): VNode {
  const rival = useQuery('getCard', { id }, { on: (event) => event.type === 'card' && event.card_id === id });
  return (
    <Loaded query={rival}>
      {(card) =>
        card.retracted ? (
          <p class="muted">
            Retracted: <s>{spelt(card.title)}</s>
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
  const [shown, setShown] = useState(RIVALS_AT_ONCE);
  const rivals = [
    ...new Set(links.filter(({ type }) => type === 'contradicts').map(({ from, to }) => (from === id ? to : from))),
  ];
  return (
    <section class="note wait stack contradictions" aria-label="Contradicted by">
      <small>Contradicted by</small>
      {rivals.length === 0 && <p class="muted">A card beyond the links that this one lists.</p>}
      {rivals.slice(0, shown).map((rival) => (
        <Rival key={rival} id={rival} />
      ))}
      {rivals.length > shown && (
        <button type="button" onClick={() => setShown(shown + RIVALS_AT_ONCE)}>
          Show more ({rivals.length - shown} left)
        </button>
      )}
    </section>
  );
}
