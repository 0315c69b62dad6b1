import type { Job } from '../../job.js';
import { type Field, type Shortcuts, WordIndex } from '../../search/word-index.js';
import type { WrittenCard } from './cards.js';
import { type Ranked, TopK, type Wanted } from './ranking.js';

const fieldsOf = ({ title = '', tags, content }: WrittenCard): Field[] => [
  [title, 2],
  [tags.join(' '), 2],
  [content, 1],
];

/** Full-text search over one room's cards. A card waits unindexed until there is a search. */
export class TextIndex {
  #words = new WordIndex();
  /** By slot. A removed card leaves its slot empty. */
  readonly #cards: (WrittenCard | undefined)[] = [];
  readonly #weights: number[] = [];
  /** Apart from the cards, since visiting each of those takes ten times as long. */
  readonly #times: number[] = [];
  readonly #slots = new Map<string, number>();
  /** The slots below this one are indexed. */
  #indexed = 0;
  /** How many reserved slots no card has taken. */
  #reserved = 0;

  /** Counts every card that it has held, so it never falls. */
  get slotCount(): number {
    return this.#cards.length;
  }

  /**
   * Gives the next slots of a saved index to these IDs. Call it before any other card is added. An ID hashes a card's
   * text, so a card that is then added under one need not be indexed again.
   */
  reserve(words: WordIndex, ids: readonly string[]): void {
    this.#words = words;
    for (const id of ids) this.#open(id);
    this.#reserved += ids.length;
    this.#indexed += ids.length;
  }

  /** `weight` multiplies the card's score. */
  add(card: WrittenCard, weight: number): void {
    const reserved = this.#slots.get(card.id);
    if (reserved !== undefined) this.#reserved--;
    const slot = reserved ?? this.#open(card.id);
    this.#cards[slot] = card;
    this.#weights[slot] = weight;
    this.#times[slot] = card.created_at;
  }

  remove({ id }: Pick<WrittenCard, 'id'>): void {
    const slot = this.#slots.get(id) as number;
    this.#slots.delete(id);
    this.#cards[slot] = undefined;
    if (slot < this.#indexed) this.#words.remove(slot);
  }

  reweigh(id: string, weight: number): void {
    const slot = this.#slots.get(id);
    if (slot !== undefined) this.#weights[slot] = weight;
  }

  /** Forgets the saved cards that have not been added again, and indexes those that are waiting. */
  *catchUp(): Job<void> {
    if (this.#reserved > 0) for (const [id, slot] of this.#slots) if (!this.#cards[slot]) this.remove({ id });
    this.#reserved = 0;
    while (this.#indexed < this.#cards.length) {
      const card = this.#cards[this.#indexed++];
      const slot = this.#words.add(card ? fieldsOf(card) : []);
      if (!card) this.#words.remove(slot);
      yield;
    }
  }

  /** Best first. Every match is scored. */
  search(query: string, { count, keeps, ...shortcuts }: Wanted & Shortcuts): Ranked[] {
    const { scores } = this.#words.search(query, shortcuts);
    const best = new TopK(count);
    // Cards are visited several times as fast in order. Backwards, because the newer card wins a tie.
    for (let slot = this.#indexed - 1; slot >= 0; slot--) {
      if (scores[slot] === 0) continue;
      const score = (scores[slot] as number) * (this.#weights[slot] as number);
      if (score < best.leastScore) continue;
      const card = this.#cards[slot] as WrittenCard;
      if (best.admits(card, score) && keeps(card)) best.add(card, score);
    }
    return best.ranked();
  }

  /** What a search with no query finds, with each card's time as its score. It needs no `catchUp`. */
  newest({ count, keeps }: Wanted): Ranked[] {
    const best = new TopK(count);
    for (let slot = this.#cards.length - 1; slot >= 0; slot--) {
      const time = this.#times[slot] as number;
      if (time < best.leastScore) continue;
      const card = this.#cards[slot];
      if (card && best.admits(card, time) && keeps(card)) best.add(card, time);
    }
    return best.ranked();
  }

  /** The cards as they are when the job starts, and their words in the same order. Call `catchUp` first. */
  *pack(): Job<{ cards: WrittenCard[]; words: Uint8Array }> {
    const cards = this.#cards.filter((card) => card !== undefined);
    return { cards, words: yield* this.#words.toBytes() };
  }

  #open(id: string): number {
    const slot = this.#cards.push(undefined) - 1;
    this.#weights.push(0);
    this.#times.push(0);
    this.#slots.set(id, slot);
    return slot;
  }
}
