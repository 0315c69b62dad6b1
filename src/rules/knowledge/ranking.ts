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

export interface Wanted {
  readonly count: number;
  keeps(card: WrittenCard): boolean;
}

const MOST_THAT_VOTES_WEIGH = 0.5;
/** The net number of votes at which they have half of their greatest effect. */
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

const newestFirst = (a: WrittenCard, b: WrittenCard): number => b.created_at - a.created_at || (a.id < b.id ? -1 : 1);

export function bestFirst(a: Ranked, b: Ranked): number {
  return b.score - a.score || newestFirst(a.card, b.card);
}

/** Keeps the top results without sorting all of them. */
export class TopK {
  /** No card with a lower score is admitted, so it need not be looked at. */
  leastScore = Number.NEGATIVE_INFINITY;
  #kept: Ranked[] = [];
  #bar: WrittenCard | undefined;

  constructor(private readonly count: number) {}

  admits(card: WrittenCard, score: number): boolean {
    return !this.#bar || score > this.leastScore || (score === this.leastScore && newestFirst(card, this.#bar) < 0);
  }

  add(card: WrittenCard, score: number): void {
    if (this.#kept.push({ card, score }) < 2 * this.count) return;
    this.#kept = this.ranked();
    const last = this.#kept.at(-1);
    this.#bar = last?.card;
    if (last) this.leastScore = last.score;
  }

  ranked(): Ranked[] {
    return this.#kept.sort(bestFirst).slice(0, this.count);
  }
}
