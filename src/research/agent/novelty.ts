import type { Card } from '../../rules/knowledge/cards.js';
import { sentencesOf } from './text/sentences.js';
import { gistOf } from './text/words.js';

type Said = Pick<Card, 'content' | 'citations' | 'withdrawn'>;

const gistsOf = (text: string): string[] => sentencesOf(text).map(gistOf).filter(Boolean);
const quotedIn = ({ citations = [] }: Said): string[] => citations.flatMap(({ quote = '' }) => gistsOf(quote));

/** The sentences of known cards, kept so that neither a rewording nor a shorter quotation counts as new. */
export class Novelty {
  readonly #said = new Set<string>();

  /** What a withdrawn card said is news again when another source says it. */
  constructor(cards: readonly Said[]) {
    for (const card of cards) if (!card.withdrawn) this.#add(card);
  }

  /** Whether the card adds anything. If it does, it is known from now on. */
  admit(card: Said): boolean {
    const isSaid = (gists: string[]): boolean => gists.length > 0 && gists.every((gist) => this.#said.has(gist));
    if (isSaid(gistsOf(card.content)) || isSaid(quotedIn(card))) return false;
    this.#add(card);
    return true;
  }

  #add(card: Said): void {
    for (const gist of [...gistsOf(card.content), ...quotedIn(card)]) this.#said.add(gist);
  }
}
