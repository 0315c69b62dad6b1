/** A card's links, and the form that adds one. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Card, Link } from '../../../src/rules/knowledge/cards.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useQuery } from '../../api/query.js';
import { useDraft } from '../../state/draft.js';
import { Agent } from '../../ui/agent.js';
import { Field, Form, FormProblem } from '../../ui/form.js';
import { Loaded } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { CardLink } from './card.js';
import { changesCards } from './changes.js';
import { useSettled } from './use-settled.js';

/** Each linked card takes its own request. */
const LINKS_AT_ONCE = 10;
const CHOICES = 5;
const PASSIVE: Record<Link['type'], string> = {
  supports: 'is supported by',
  contradicts: 'is contradicted by',
  extends: 'is extended by',
  cites: 'is cited by',
};

function LinkedCard({ id }: { id: string }): VNode {
  const query = useQuery('getCard', { id }, { on: changesCards });
  return <Loaded query={query}>{(card) => <CardLink card={card} />}</Loaded>;
}

export function Links({ card: { id, links } }: { card: Card }): VNode {
  const [shown, setShown] = useState(LINKS_AT_ONCE);
  if (links.length === 0) return <p class="muted">None yet.</p>;
  return (
    <>
      <ul class="card-links">
        {links.slice(0, shown).map(({ type, from, to, by }) => (
          <li key={`${from} ${type} ${to} ${by}`}>
            This card {from === id ? type : PASSIVE[type]} <LinkedCard id={from === id ? to : from} />{' '}
            <small class="muted">
              says <Agent did={by} />
            </small>
          </li>
        ))}
      </ul>
      {links.length > shown && (
        <button type="button" onClick={() => setShown(shown + LINKS_AT_ONCE)}>
          Show more ({links.length - shown} left)
        </button>
      )}
    </>
  );
}

type Choice = Pick<Card, 'id' | 'title'>;

interface Draft {
  type: Link['type'];
  words: string;
  to: Choice | null;
}

function Choices({ card, words, onChoose }: { card: Card; words: string; onChoose(to: Choice): void }): VNode {
  // It does not follow new cards, which would move another under the pointer.
  const query = useQuery('searchCards', { query: useSettled(words), room: card.room_id, limit: CHOICES + 1 });
  return (
    <Loaded query={query}>
      {(found) => {
        const others = found.filter(({ id }) => id !== card.id).slice(0, CHOICES);
        if (others.length === 0) return <p class="muted">No other card in this room matches.</p>;
        return others.map(({ id, title }) => (
          <button key={id} type="button" class="card-choice" onClick={() => onChoose({ id, title })}>
            {spelt(title)}
          </button>
        ));
      }}
    </Loaded>
  );
}

export function AddLink({ card }: { card: Card }): VNode {
  const [draft, setDraft, clear] = useDraft<Draft>(`link:${card.id}`, { type: 'supports', words: '', to: null });
  const { type, words, to } = draft;
  const link = useAction(async (other: Choice) => {
    await call('linkCards', { from: card.id, to: other.id, type });
    clear();
  });
  return (
    <Form class="stack card-form" aria-label="Add a link" error={link.error} onSubmit={() => to && link.run(to)}>
      <div class="card-form-pair">
        <Field label="This card">
          <select
            value={type}
            onChange={({ currentTarget }) => setDraft({ ...draft, type: currentTarget.value as Link['type'] })}
          >
            {Object.keys(PASSIVE).map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </Field>
        <Field label="Find the other card" path="to">
          <input
            type="search"
            value={words}
            onInput={({ currentTarget }) => setDraft({ ...draft, words: currentTarget.value, to: null })}
          />
        </Field>
      </div>
      {!to && words.trim() && (
        <Choices card={card} words={words.trim()} onChoose={(other) => setDraft({ ...draft, to: other })} />
      )}
      {to && (
        <p>
          This card {type} “{spelt(to.title)}”. <span class="muted">A link cannot be removed.</span>
        </p>
      )}
      <FormProblem />
      <div class="row">
        <button type="submit" disabled={!to || link.isBusy}>
          Add link
        </button>
      </div>
    </Form>
  );
}
