import { indexTerms, queryTerms } from '../../search/terms.js';
import type { WrittenCard } from './cards.js';
import { FieldIndex, type Tally } from './field-index.js';
import { type Ranked, TopK, type Wanted } from './ranking.js';
import { Vocabulary } from './vocabulary.js';

const FIELDS: readonly { weight: number; textOf(card: WrittenCard): string | undefined }[] = [
  { weight: 2, textOf: ({ title }) => title || undefined },
  { weight: 2, textOf: ({ tags }) => tags.join(' ') },
  { weight: 1, textOf: ({ content }) => content },
];

/** For a search whose cost must not grow with the pool. */
interface Shortcuts {
  /** The words that each word of a query begins multiply as the pool grows. */
  readonly wholeWords?: boolean;
  /** A word counts only in so many of its newest cards. One that has more says little about any. */
  readonly cardsPerWord?: number;
}

const tallyOf = (slots: number): Tally => ({
  scores: new Float64Array(slots),
  matched: new Uint8Array(slots),
  lastMatched: new Uint8Array(slots),
});

/** Full-text search over one room's cards. A card waits unindexed until there is a search. */
export class TextIndex {
  readonly #vocabulary = new Vocabulary();
  readonly #fields = FIELDS.map(({ weight, textOf }) => ({ index: new FieldIndex(weight), textOf }));
  /** By slot. A removed card leaves its slot empty. */
  readonly #cards: (WrittenCard | undefined)[] = [];
  readonly #weights: number[] = [];
  /** Apart from the cards, since visiting each of those takes ten times as long. */
  readonly #times: number[] = [];
  readonly #slots = new Map<string, number>();
  /** The slots below this one are indexed. */
  #indexed = 0;
  /** Kept between searches, since each step of a mission makes one. */
  #tally = tallyOf(0);

  /** `weight` multiplies the card's score. */
  add(card: WrittenCard, weight: number): void {
    this.#slots.set(card.id, this.#cards.length);
    this.#cards.push(card);
    this.#weights.push(weight);
    this.#times.push(card.created_at);
  }

  remove(card: WrittenCard): void {
    const slot = this.#slots.get(card.id) as number;
    this.#slots.delete(card.id);
    this.#cards[slot] = undefined;
    if (slot >= this.#indexed) return;
    for (const { index, textOf } of this.#fields) index.remove(slot, this.#termsIn(textOf(card)));
  }

  reweigh(id: string, weight: number): void {
    const slot = this.#slots.get(id);
    if (slot !== undefined) this.#weights[slot] = weight;
  }

  /** Indexes the waiting cards, yielding after each so that the caller can pause. */
  *catchUp(): Generator<void> {
    while (this.#indexed < this.#cards.length) {
      const slot = this.#indexed++;
      const card = this.#cards[slot];
      if (card) for (const { index, textOf } of this.#fields) index.add(slot, this.#termsIn(textOf(card)));
      yield;
    }
  }

  /** Best first. Every match is scored, and its score multiplied by the number of the query's terms that it has. */
  search(query: string, { count, keeps, wholeWords = false, cardsPerWord }: Wanted & Shortcuts): Ranked[] {
    const tally = this.#blankTally();
    for (const [at, term] of queryTerms(query).entries()) {
      this.#vocabulary.forEachMatch(term, wholeWords, (number, share) => {
        for (const { index } of this.#fields) index.score(number, share, at + 1, tally, cardsPerWord);
      });
    }
    const { scores, matched } = tally;
    const best = new TopK(count);
    // Backwards, because the newer card wins a tie.
    for (let slot = this.#indexed - 1; slot >= 0; slot--) {
      const score = (scores[slot] as number) * (matched[slot] as number) * (this.#weights[slot] as number);
      if (score === 0 || score < best.leastScore) continue;
      const card = this.#cards[slot];
      if (card && best.admits(card, score) && keeps(card)) best.add(card, score);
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

  #termsIn(text: string | undefined): number[] | undefined {
    return text === undefined ? undefined : indexTerms(text).map((term) => this.#vocabulary.numberOf(term));
  }

  #blankTally(): Tally {
    if (this.#tally.scores.length < this.#indexed) this.#tally = tallyOf(Math.ceil(1.25 * this.#indexed));
    else for (const column of Object.values(this.#tally)) column.fill(0);
    return this.#tally;
  }
}
