import type { Card } from '../../rules/knowledge/cards.js';
import { confidenceText } from '../../views/confidence-text.js';
import { shortId } from '../ids.js';
import type { NameOf } from './status.js';
import { table } from './table.js';
import { listed, oneLine, quoted, timestamp } from './text.js';

const votesOf = ({ votes: { up, down } }: Card): string => `+${up} -${down}`;

function standingOf({ retracted, withdrawn, contested }: Card): string {
  if (retracted) return ' (retracted)';
  if (withdrawn) return ` (source ${withdrawn})`;
  return contested ? ' (contested)' : '';
}

export function cardTable(cards: Card[], nameOf: NameOf): string[] {
  const rows = cards.map((card) => [
    shortId(card.id),
    card.type + standingOf(card),
    confidenceText(card.confidence),
    votesOf(card),
    nameOf(card.author),
    oneLine(card.title, 70),
  ]);
  return table(rows, ['ID', 'TYPE', 'CONFIDENCE', 'VOTES', 'AUTHOR', 'TITLE']);
}

export function cardLines(card: Card, nameOf: NameOf): string[] {
  const { id, type, title, content, author, confidence, tags, created_at, source, links, retraction_reason } = card;
  const endOf = (end: string): string => (end === id ? 'this' : shortId(end));
  return [
    oneLine(`${id} ${type}${standingOf(card)}`),
    ...quoted(content.startsWith(title.replace(/…$/, '')) ? content : `${title}\n\n${content}`),
    ...table([
      ['Author', nameOf(author)],
      ['Written', timestamp(created_at)],
      ...listed('From', source ? [`step ${source.step_id} of ${shortId(source.chain_id)}`] : []),
      ['Confidence', confidenceText(confidence)],
      ...listed('Tags', tags.length > 0 ? [tags.join(', ')] : []),
      ['Votes', votesOf(card)],
      ...listed(
        'Links',
        links.map((link) => `${endOf(link.from)} ${link.type} ${endOf(link.to)}, says ${nameOf(link.by)}`),
      ),
      ...listed('Retracted', retraction_reason ? [retraction_reason] : []),
    ]),
  ];
}
