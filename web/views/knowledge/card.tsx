import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Card } from '../../../src/rules/knowledge/cards.js';
import { confidencePercent } from '../../../src/views/confidence-text.js';
import { withParams } from '../../state/address.js';
import { Agent } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { RoomName } from '../../ui/room-picker.js';
import { Time } from '../../ui/time.js';
import { useKnowledgeRoute } from './route.js';

const EXCERPT_CHARS = 280;
/** A record, so that the compiler notices a type that is missing. */
export const TYPE_LABELS: Record<Card['type'], string> = {
  finding: 'Findings',
  fact: 'Facts',
  hypothesis: 'Hypotheses',
  evidence: 'Evidence',
  insight: 'Insights',
  question: 'Questions',
  summary: 'Summaries',
  source: 'Sources',
};

export const tagsIn = (typed: string): string[] => typed.split(',').flatMap((tag) => tag.trim() || []);

export function CardLink({ card: { id, title, retracted, withdrawn } }: { card: Card }): VNode {
  const route = useKnowledgeRoute();
  return (
    <Link href={route({ card: id })} onClick={() => scrollTo(0, 0)}>
      {retracted || withdrawn ? <s>{spelt(title)}</s> : spelt(title)}
    </Link>
  );
}

function Content({ text, isOpen }: { text: string; isOpen?: boolean }): VNode {
  const [isWhole, setWhole] = useState(false);
  const isLong = !isOpen && text.length > EXCERPT_CHARS;
  return (
    <p class="content">
      {spelt(isLong && !isWhole ? `${text.slice(0, EXCERPT_CHARS).toWellFormed()}…` : text)}{' '}
      {isLong && (
        <button type="button" class="inline" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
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
      from step{' '}
      <Link href={withParams(`/chains/${source.chain_id}`, { step: source.step_id })}>{spelt(source.step_id)}</Link>
      {source.mission_id && (
        <>
          {' '}
          in cycle {source.cycle} of a{' '}
          <Link href={withParams(`/missions/${source.mission_id}`, { report: 'latest' })}>mission</Link>
        </>
      )}
    </span>
  );
}

interface Props {
  card: Card;
  heading: 'h2' | 'h3';
  /** It has the page to itself, so nothing is cut short. */
  isOpen?: boolean;
}

export function CardView({ card, heading: Heading, isOpen }: Props): VNode {
  const { type, title, content, tags, votes, citations = [] } = card;
  return (
    <div class="knowledge-card">
      <Heading>{isOpen ? spelt(title) : <CardLink card={card} />}</Heading>
      {content !== title && <Content text={content} isOpen={isOpen} />}
      {card.retracted && (
        <p class="note bad">
          Retracted by its author{card.retraction_reason ? `: ${spelt(card.retraction_reason)}` : '.'}
        </p>
      )}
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
        <RoomName id={card.room_id} />
      </p>
    </div>
  );
}
