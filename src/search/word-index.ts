/** Full-text search by BM25, for cards, files and passages alike. */
import type { Job } from '../job.js';
import { COUNT_BITS, MAX_COUNT, Postings, type Term } from './postings.js';
import { joinSections, splitSections, wordsIn } from './sections.js';
import { indexTerms, queryTerms, stemOf } from './terms.js';

/** Raise it when the bytes, or the terms that a text gives, change. Stored indexes are then built again. */
const FORMAT = 1;

/** The BM25 parameters for term saturation and length normalisation. */
const K1 = 1.2;
const B = 0.75;
/** What another form of a word counts for, beside the form in the query. */
const OTHER_FORM_SHARE = 0.7;
/** A shorter term is a prefix of too many words to be useful, so it matches only whole words. */
const PREFIX_FROM_CHARS = 4;
const PREFIX_SHARE = 0.4;

/** A part of a text, and how many times each of its words counts: a whole number. */
export type Field = readonly [text: string, weight: number];

/** For a search whose cost must not grow with the index. */
export interface Shortcuts {
  /** Leaves out the longer words that a word of the query begins. */
  readonly wholeWords?: boolean;
  /** A word counts only in so many of the texts that were added last. One that has more says little about any. */
  readonly textsPerWord?: number;
}

export interface Matches {
  /** The texts that have a word of the query, in no order. */
  readonly slots: readonly number[];
  /** By slot, and 0 for a text that does not match. The next search overwrites them. */
  readonly scores: Float64Array;
}

/** A term, and what one occurrence of it counts for. */
type Form = readonly [term: Term, share: number];

export const idf = (texts: number, matching: number): number =>
  Math.log(1 + (Math.max(0, texts - matching) + 0.5) / (matching + 0.5));

/** How much `count` occurrences say, in a text that is `relativeLength` times as long as the average. */
export const saturated = (count: number, relativeLength: number): number =>
  (count * (K1 + 1)) / (count + K1 * (1 - B + B * relativeLength));

function byStem(terms: readonly string[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const term of terms) {
    const stem = stemOf(term);
    groups.set(stem, [...(groups.get(stem) ?? []), term]);
  }
  return groups;
}

/** Texts are numbered from 0 as they are added, and the caller keeps what each slot stands for. */
export class WordIndex {
  #postings = new Postings();
  /** One more than each text's length in words, by slot, and 0 once it is removed. */
  #lengths: number[] = [];
  #totalLength = 0;
  #size = 0;
  /** The rest is kept between searches, since each step of a mission makes one. */
  #counts = new Float64Array(0);
  /** The texts that have the word which is being scored. */
  #met = new Int32Array(0);
  #metCount = 0;
  #last: { slots: number[]; scores: Float64Array } = { slots: [], scores: new Float64Array(0) };

  /** Reads what `toBytes` gave, without copying the postings. Gives nothing for another format. It has no checksum. */
  static fromBytes(bytes: Uint8Array): WordIndex | undefined {
    const [terms, ...numbers] = splitSections(bytes) ?? [];
    const [format, lengths, termStarts, listStarts, postings] = numbers.map(wordsIn);
    if (format?.[0] !== FORMAT || !lengths || !termStarts || !listStarts || !postings) return undefined;
    const index = new WordIndex();
    index.#postings = new Postings({ terms: new TextDecoder().decode(terms), termStarts, listStarts, postings });
    for (let slot = 0; slot < lengths.length; slot++) {
      index.#lengths.push(lengths[slot] as number);
      index.#totalLength += lengths[slot] as number;
    }
    index.#size = lengths.length;
    return index;
  }

  /** The number of texts that have not been removed. */
  get size(): number {
    return this.#size;
  }

  /** Returns the text's slot. */
  add(fields: readonly Field[]): number {
    const slot = this.#lengths.length;
    let length = 1;
    for (const [text, weight] of fields) {
      for (const term of indexTerms(text)) {
        this.#postings.add(term, slot, weight);
        length += weight;
      }
    }
    this.#lengths.push(length);
    this.#totalLength += length;
    this.#size++;
    return slot;
  }

  remove(slot: number): void {
    const length = this.#lengths[slot];
    if (!length) return;
    this.#lengths[slot] = 0;
    this.#totalLength -= length;
    this.#size--;
  }

  /** Scores every text that has a word of the query in any form, or a longer word that one of them begins. */
  search(query: string, { wholeWords = false, textsPerWord = Infinity }: Shortcuts = {}): Matches {
    this.#clear();
    for (const [stem, asked] of byStem(queryTerms(query))) {
      // They are sorted, so that a sum is rounded alike whether or not the index has been saved.
      const forms = this.#postings.formsOf(stem);
      const longer = wholeWords ? [] : this.#longerThan(asked, forms);
      const shares = forms.map((term): Form => [term, asked.includes(term.text) ? 1 : OTHER_FORM_SHARE]);
      this.#score(shares, longer, textsPerWord);
    }
    return this.#last;
  }

  /**
   * The index as it is when the job starts, without its removed texts: in the bytes, the others are numbered from 0
   * again, in the same order.
   */
  *toBytes(): Job<Uint8Array> {
    let kept = 0;
    const newSlots = Int32Array.from(this.#lengths, (length) => (length ? kept++ : -1));
    const lengths = Uint32Array.from(this.#lengths.filter(Boolean));
    const { terms, termStarts, listStarts, postings } = yield* this.#postings.pack(newSlots);
    const numbers = [Uint32Array.of(FORMAT), lengths, termStarts, listStarts, postings];
    return joinSections([new TextEncoder().encode(terms), ...numbers]);
  }

  /** The terms that one of `words` begins, other than its `forms`. */
  #longerThan(words: readonly string[], forms: readonly Term[]): Term[] {
    const prefixes = words.filter((word) => word.length >= PREFIX_FROM_CHARS);
    return prefixes
      .filter((prefix) => !prefixes.some((other) => other !== prefix && prefix.startsWith(other)))
      .flatMap((prefix) => this.#postings.beginning(prefix))
      .filter(({ text }) => !forms.some((form) => form.text === text));
  }

  /** The forms of a word are one term to BM25. A longer word counts only in a text that has none of them. */
  #score(forms: readonly Form[], longer: readonly Term[], newest: number): void {
    this.#metCount = 0;
    let unread = 0;
    for (const [term, share] of forms) unread += this.#count(term, share, newest);
    const whole = this.#metCount;
    this.#add(0, whole, idf(this.#size, whole + unread));
    for (const term of longer) this.#count(term, 1, newest);
    const all = this.#metCount;
    this.#add(whole, all, PREFIX_SHARE * idf(this.#size, all));
    this.#forget();
  }

  /** Adds a term's occurrences to `#counts`, and the texts first met to `#met`. Returns how many postings it left. */
  #count(term: Term, share: number, newest: number): number {
    const counts = this.#counts;
    const lengths = this.#lengths;
    const met = this.#met;
    const hasRemoved = this.#size < lengths.length;
    let metCount = this.#metCount;
    let wanted = Math.min(newest, lengths.length) | 0;
    let unread = 0;
    for (const list of this.#postings.of(term)) {
      let at = list.length;
      while (at > 0 && wanted > 0) {
        const posting = list[--at] as number;
        const slot = posting >>> COUNT_BITS;
        if (hasRemoved && lengths[slot] === 0) continue;
        wanted--;
        const before = counts[slot] as number;
        // A branch here could not be predicted, and would take longer than the rest of the loop.
        met[metCount] = slot;
        metCount += Number(before === 0);
        counts[slot] = before + share * (posting & MAX_COUNT);
      }
      unread += at;
    }
    this.#metCount = metCount;
    return unread;
  }

  /** Scores a range of `#met`. */
  #add(from: number, to: number, weight: number): void {
    const { slots, scores } = this.#last;
    const counts = this.#counts;
    const lengths = this.#lengths;
    const met = this.#met;
    const perWord = this.#size / this.#totalLength;
    for (let at = from; at < to; at++) {
      const slot = met[at] as number;
      const before = scores[slot] as number;
      if (before === 0) slots.push(slot);
      scores[slot] = before + weight * saturated(counts[slot] as number, perWord * (lengths[slot] as number));
    }
  }

  #forget(): void {
    const counts = this.#counts;
    const met = this.#met;
    for (let at = this.#metCount - 1; at >= 0; at--) counts[met[at] as number] = 0;
  }

  #clear(): void {
    let { scores } = this.#last;
    scores.fill(0);
    if (scores.length < this.#lengths.length) {
      scores = new Float64Array(Math.ceil(1.25 * this.#lengths.length));
      this.#counts = new Float64Array(scores.length);
      this.#met = new Int32Array(scores.length + 1);
    }
    this.#last = { slots: [], scores };
  }
}
