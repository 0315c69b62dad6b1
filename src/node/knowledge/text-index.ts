import MiniSearch from 'minisearch';
import type { WrittenCard } from '../../rules/knowledge/cards.js';
import type { CatalogueListener } from '../../rules/knowledge/catalogue.js';
import { indexTerms, queryTerms } from '../../rules/knowledge/terms.js';

/** Shorter terms begin too many words to say anything. */
const PREFIX_FROM_CHARS = 4;

/** Full-text search over one room's cards. A card waits unindexed until there is a search. */
export class TextIndex implements CatalogueListener {
  readonly #waiting = new Set<WrittenCard>();
  readonly #index = new MiniSearch<WrittenCard>({
    fields: ['title', 'tags', 'content'],
    tokenize: indexTerms,
    processTerm: (term) => term,
    searchOptions: {
      tokenize: queryTerms,
      boost: { title: 2, tags: 2 },
      prefix: (term) => term.length >= PREFIX_FROM_CHARS,
    },
  });

  added(card: WrittenCard): void {
    this.#waiting.add(card);
  }

  removed(card: WrittenCard): void {
    if (!this.#waiting.delete(card)) this.#index.remove(card);
  }

  /** Indexes the waiting cards, yielding after each so that the caller can pause. */
  *catchUp(): Generator<void> {
    for (const card of this.#waiting) {
      this.#waiting.delete(card);
      this.#index.add(card);
      yield;
    }
  }

  search(query: string): { id: string; score: number }[] {
    return this.#index.search(query);
  }
}
