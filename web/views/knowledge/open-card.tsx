/** One card in full, with what this agent can do to it. */
import type { VNode } from 'preact';
import type { Card, Vote } from '../../../src/rules/knowledge/cards.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useQuery } from '../../api/query.js';
import { useParam } from '../../state/address.js';
import { useDirectory } from '../../ui/agent.js';
import { Loaded, Problem } from '../../ui/page.js';
import { Reason } from '../../ui/reason.js';
import { CardView } from './card.js';
import { changesCards } from './changes.js';
import { AddLink, Links } from './links.js';

function Votes({ id }: { id: string }): VNode {
  const own = useQuery('getVote', { id }, { on: (event) => event.type === 'card' && event.card_id === id });
  const voting = useAction((vote: Vote) => call('voteOnCard', { id, vote }));
  const given = own.data?.vote;
  return (
    <>
      <div class="row">
        {(['up', 'down'] as const).map((vote) => (
          <button
            key={vote}
            type="button"
            class={vote === given ? 'primary' : undefined}
            aria-pressed={vote === given}
            disabled={given === undefined}
            onClick={() => voting.run(vote === given ? 'none' : vote)}
          >
            Vote {vote}
          </button>
        ))}
        {given && given !== 'none' && <span class="muted">You voted {given}. Press it again to take that back.</span>}
      </div>
      <Problem error={voting.error} />
    </>
  );
}

function Retract({ id }: { id: string }): VNode {
  const [isAsked, ask] = useParam('retract');
  const setAsked = (value: string): void => ask(value, { replace: true });
  if (!isAsked) {
    return (
      <div class="row">
        <button type="button" onClick={() => setAsked('1')}>
          Retract…
        </button>
      </div>
    );
  }
  return (
    <div class="note wait stack">
      <p>Searches, reports and later steps will leave this card out. A retraction cannot be undone.</p>
      <Reason
        draft={`retract:${id}`}
        label="Reason for retracting"
        submit="Retract card"
        takesFocus
        onSubmit={(reason) => call('retractCard', { id, reason }).then(() => setAsked(''))}
        onClose={() => setAsked('')}
      >
        <button type="button" onClick={() => setAsked('')}>
          Keep it
        </button>
      </Reason>
    </div>
  );
}

function Whole({ card }: { card: Card }): VNode {
  const { id, author, retracted } = card;
  const isOwn = useDirectory().self?.did === author;
  return (
    <>
      <article class="card">
        <CardView card={card} heading="h2" isOpen />
        {!retracted && <Votes id={id} />}
        {!retracted && isOwn && <Retract id={id} />}
      </article>
      <section class="card" aria-label="Links">
        <h2>Links</h2>
        <Links card={card} />
        {!retracted && <AddLink card={card} />}
      </section>
    </>
  );
}

export function OpenCard({ id }: { id: string }): VNode {
  const query = useQuery('getCard', { id }, { on: changesCards });
  return <Loaded query={query}>{(card) => <Whole card={card} />}</Loaded>;
}
