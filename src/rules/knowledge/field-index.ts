/**
 * An inverted index of one field, scored by BM25+. Texts and terms are identified by small integers (a text's is its
 * slot), so that a search adds into flat arrays. MiniSearch allocates objects for each match, which takes a second at
 * 100,000 matches.
 */
import { Lists } from '../../search/lists.js';

/** The BM25 parameters for term saturation and length normalisation. */
const K1 = 1.2;
const B = 0.7;
/** The delta of BM25+: the least that a match scores, however long the text. */
const DELTA = 0.5;

/**
 * A posting holds a slot in its high bits and the term's count in these low bits. The score saturates far below the
 * highest count.
 */
const COUNT_BITS = 8;
const MAX_COUNT = 2 ** COUNT_BITS - 1;

/** What a search has found so far, by slot. */
export interface Tally {
  readonly scores: Float64Array;
  /** How many of the query's terms have matched. */
  readonly matched: Uint8Array;
  /** The position in the query of the last term that matched, from 1. */
  readonly lastMatched: Uint8Array;
}

export class FieldIndex {
  /** A list of entries for each term. */
  readonly #postings = new Lists();
  #terms = 0;
  /** How many of a term's entries are of removed texts. They stay until they are half of its list. */
  readonly #stale = new Map<number, number>();
  /** Each text's length in distinct terms, by slot. 0 once it is removed. */
  readonly #lengths: number[] = [];
  #totalLength = 0;
  #texts = 0;
  /** The number of cards, including those without this field. */
  #cards = 0;

  constructor(private readonly weight: number) {}

  /** Slots must come in rising order. `terms` is undefined for a card without this field. */
  add(slot: number, terms: readonly number[] | undefined): void {
    const postings = this.#postings;
    let length = 0;
    for (const term of terms ?? []) {
      while (this.#terms <= term) this.#terms = postings.open() + 1;
      const end = postings.endOf(term);
      const last = postings.lengthOf(term) > 0 ? (postings.items[end - 1] as number) : undefined;
      if (last === undefined || last >>> COUNT_BITS !== slot) {
        postings.push(term, (slot << COUNT_BITS) | 1);
        length++;
      } else if ((last & MAX_COUNT) < MAX_COUNT) postings.items[end - 1] = last + 1;
    }
    while (this.#lengths.length < slot) this.#lengths.push(0);
    this.#lengths.push(length);
    this.#totalLength += length;
    this.#cards++;
    if (terms) this.#texts++;
  }

  /** Postings are removed lazily, so a search may still score the slot, and the caller must ignore it. */
  remove(slot: number, terms: readonly number[] | undefined): void {
    this.#totalLength -= this.#lengths[slot] as number;
    this.#lengths[slot] = 0;
    this.#cards--;
    if (terms) this.#texts--;
    for (const term of new Set(terms)) {
      const stale = (this.#stale.get(term) ?? 0) + 1;
      this.#stale.set(term, stale);
      if (2 * stale <= this.#postings.lengthOf(term)) continue;
      this.#postings.retain(term, (entry) => this.#lengths[entry >>> COUNT_BITS] !== 0);
      this.#stale.delete(term);
    }
  }

  /**
   * Adds `share` times the term's score to each text that has the term, or only to the `newest` of them. `place` is the
   * term's position in the query.
   */
  score(term: number, share: number, place: number, { scores, matched, lastMatched }: Tally, newest = Infinity): void {
    const postings = this.#postings;
    if (term >= this.#terms || postings.lengthOf(term) === 0) return;
    const texts = postings.lengthOf(term) - (this.#stale.get(term) ?? 0);
    const termWeight = share * this.weight * Math.log(1 + (this.#cards - texts + 0.5) / (texts + 0.5));
    const base = K1 * (1 - B);
    const perTerm = (K1 * B * this.#texts) / this.#totalLength;
    const lengths = this.#lengths;
    const { items } = postings;
    const end = postings.endOf(term);
    for (let at = end - Math.min(newest, postings.lengthOf(term)); at < end; at++) {
      const entry = items[at] as number;
      const slot = entry >>> COUNT_BITS;
      const count = entry & MAX_COUNT;
      const strength = (count * (K1 + 1)) / (count + base + perTerm * (lengths[slot] as number));
      scores[slot] = (scores[slot] as number) + termWeight * (DELTA + strength);
      matched[slot] = (matched[slot] as number) + Number(lastMatched[slot] !== place);
      lastMatched[slot] = place;
    }
  }
}
