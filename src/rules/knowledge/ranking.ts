/** Which cards a search keeps, and in what order. */
import type { Card, WrittenCard } from './cards.js';

export interface CardFilter {
  readonly type?: Card['type'];
  readonly tags?: readonly string[];
  readonly author?: string;
  readonly mission?: string;
  readonly chain_id?: string;
}

export interface Ranked {
  readonly card: WrittenCard;
  readonly score: number;
}

const MOST_THAT_VOTES_WEIGH = 0.5;
/** At this lead of one side, votes have half of their greatest effect. */
const HALF_EFFECT_VOTES = 3;

export function fits(card: WrittenCard, { type, tags, author, mission, chain_id }: CardFilter): boolean {
  return (
    (type === undefined || card.type === type) &&
    (author === undefined || card.author === author) &&
    (mission === undefined || card.source?.mission_id === mission) &&
    (chain_id === undefined || card.source?.chain_id === chain_id) &&
    (tags === undefined || tags.every((tag) => card.tags.includes(tag)))
  );
}

/** Between 0.5 and 1.5, so that votes order close matches and never lift a poor one over a good one. */
export function weightOfVotes({ up, down }: Card['votes']): number {
  const lead = up - down;
  return 1 + (MOST_THAT_VOTES_WEIGH * lead) / (Math.abs(lead) + HALF_EFFECT_VOTES);
}

export function bestFirst(a: Ranked, b: Ranked): number {
  return b.score - a.score || b.card.created_at - a.card.created_at || (a.card.id < b.card.id ? -1 : 1);
}

/** The best few of many, without sorting them all. */
export function best<Item extends Ranked>(items: Iterable<Item>, count: number): Item[] {
  let kept: Item[] = [];
  let bar: Item | undefined;
  for (const item of items) {
    if (bar && bestFirst(item, bar) > 0) continue;
    if (kept.push(item) < 4 * count) continue;
    kept = kept.sort(bestFirst).slice(0, count);
    bar = kept.at(-1);
  }
  return kept.sort(bestFirst).slice(0, count);
}
