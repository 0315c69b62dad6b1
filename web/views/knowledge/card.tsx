import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import { confidencePercent } from '../../../src/views/confidence-text.js';
import { Agent, useDirectory } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { Time } from '../../ui/time.js';

const EXCERPT_CHARS = 280;

function Content({ text }: { text: string }): VNode {
  const [isWhole, setWhole] = useState(false);
  const isLong = text.length > EXCERPT_CHARS;
  return (
    <p class="content">
      {spelt(isLong && !isWhole ? `${text.slice(0, EXCERPT_CHARS).toWellFormed()}…` : text)}{' '}
      {isLong && (
        <button type="button" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
          {isWhole ? 'Show less' : 'Show all'}
        </button>
      )}
    </p>
  );
}

function Source({ source }: Pick<Card, 'source'>): VNode {
  if (!source) return <span>added by hand</span>;
  return (
    <span>
      from step <Link href={`/chains/${source.chain_id}`}>{spelt(source.step_id)}</Link>
      {source.mission_id && (
        <>
          {' '}
          in cycle {source.cycle} of a <Link href={`/missions/${source.mission_id}`}>mission</Link>
        </>
      )}
    </span>
  );
}

export function CardView({ card, heading: Heading }: { card: Card; heading: 'h2' | 'h3' }): VNode {
  const { type, title, content, tags, votes, citations = [] } = card;
  const rooms = useDirectory().self?.rooms ?? [];
  const room = rooms.length > 1 ? rooms.find(({ room_id }) => room_id === card.room_id) : undefined;
  return (
    <div class="knowledge-card">
      <Heading>{spelt(title)}</Heading>
      {content !== title && <Content text={content} />}
      {citations.length > 0 && <small class="muted">Cites {spelt(citations.map(({ id }) => id).join(', '))}</small>}
      <p class="row">
        {card.withdrawn && <span class="badge wait">source {card.withdrawn}</span>}
        {card.contested && <span class="badge wait">≠ contested</span>}
        <span class="badge busy">{type}</span>
        {tags.map((tag) => (
          <bdi key={tag} class="badge idle">
            {spelt(tag)}
          </bdi>
        ))}
        <span>{confidencePercent(card.confidence)} confidence</span>
        <span>
          votes: {votes.up} up, {votes.down} down
        </span>
      </p>
      <p class="row muted">
        <Agent did={card.author} />
        <Time at={card.created_at} />
        <Source source={card.source} />
        {room && <span>in {spelt(room.name)}</span>}
      </p>
    </div>
  );
}
