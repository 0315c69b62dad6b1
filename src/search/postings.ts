/** For each term, the texts that have it. A text is known by its slot, a small integer. */
import QuickLRU from 'quick-lru';
import type { Job } from '../job.js';
import { Lists } from './lists.js';
import { rootOf, stemOf } from './terms.js';

/** A posting holds a slot in its high bits and the term's count in these. A score saturates far below the most. */
export const COUNT_BITS = 8;
export const MAX_COUNT = 2 ** COUNT_BITS - 1;
/** New terms are grouped by so many first characters. No search asks for a shorter prefix. */
const GROUP_CHARS = 2;
const POSTINGS_PER_PIECE = 4_096;
const STEMS_REMEMBERED = 1_024;

/** Postings in flat arrays, which are searched as they are loaded. */
export interface Packed {
  /** Every term, sorted and joined. */
  readonly terms: string;
  /** Where each term starts in `terms`, and where the last ends. */
  readonly termStarts: Uint32Array;
  /** Where each term's postings start in `postings`, and where the last end. */
  readonly listStarts: Uint32Array;
  readonly postings: Uint32Array;
}

export interface Term {
  readonly text: string;
  /** Its position among the packed terms, if it is one. */
  readonly at?: number;
}

const NONE = new Uint32Array(0);
const EMPTY: Packed = { terms: '', termStarts: Uint32Array.of(0), listStarts: Uint32Array.of(0), postings: NONE };

/** Packed postings, and those that were added since. Each list is in order of slot. */
export class Postings {
  readonly #added = new Lists();
  readonly #listOf = new Map<string, number>();
  readonly #groups = new Map<string, string[]>();
  /** By stem, the added terms that differ from theirs. */
  readonly #addedForms = new Map<string, string[]>();
  /** A short stem begins thousands of packed terms, and each step of a mission searches for the words of its goal. */
  readonly #packedForms = new QuickLRU<string, string[]>({ maxSize: STEMS_REMEMBERED });
  #addedCount = 0;

  constructor(private readonly packed: Packed = EMPTY) {}

  /** Slots must not fall from one call to the next. */
  add(term: string, slot: number, count: number): void {
    const added = this.#added;
    const list = this.#listOf.get(term) ?? this.#open(term);
    const lastAt = added.endOf(list) - 1;
    const last = added.lengthOf(list) > 0 ? (added.items[lastAt] as number) : undefined;
    if (last !== undefined && last >>> COUNT_BITS === slot) {
      added.items[lastAt] = last + Math.min(count, MAX_COUNT - (last & MAX_COUNT));
    } else {
      added.push(list, (slot << COUNT_BITS) | count);
      this.#addedCount++;
    }
  }

  /** The terms that have this stem, sorted. The stem itself may be among them though no text has it. */
  formsOf(stem: string): Term[] {
    const own = stemOf(stem) === stem ? [stem] : [];
    const texts = new Set([...own, ...(this.#addedForms.get(stem) ?? []), ...this.#packedFormsOf(stem)]);
    return [...texts].sort().map((text) => {
      const at = this.#firstFrom(text);
      return { text, at: this.#termAt(at) === text ? at : undefined };
    });
  }

  /** The terms that begin with `prefix`, in no order. */
  beginning(prefix: string): Term[] {
    const fresh = new Set(this.#groups.get(prefix.slice(0, GROUP_CHARS))?.filter((text) => text.startsWith(prefix)));
    const terms = this.#packedBeginning(prefix);
    for (const { text } of terms) fresh.delete(text);
    for (const text of fresh) terms.push({ text, at: undefined });
    return terms;
  }

  /** A term's postings: the added ones, then the packed ones. They are valid until the next `add`. */
  of({ text, at }: Term): [Uint32Array, Uint32Array] {
    return [this.#addedOf(text), at === undefined ? NONE : this.#packedAt(at)];
  }

  /** `newSlots` gives each slot its number in the result, or -1 to leave it out. Slots beyond it are left out too. */
  *pack(newSlots: Int32Array): Job<Packed> {
    const added = [...this.#listOf.keys()].sort();
    const postings = new Uint32Array(this.packed.postings.length + this.#addedCount);
    const [terms, termStarts, listStarts] = [[] as string[], [0], [0]];
    let [end, pausedAt] = [0, 0];
    for (let [old, fresh] = [0, 0]; ; ) {
      const [oldTerm, freshTerm] = [this.#termAt(old), added[fresh]];
      const term = oldTerm === undefined || (freshTerm !== undefined && freshTerm < oldTerm) ? freshTerm : oldTerm;
      if (term === undefined) break;
      if (term === oldTerm) end = copy(this.#packedAt(old++), newSlots, postings, end);
      if (term === freshTerm) end = copy(this.#addedOf(added[fresh++] as string), newSlots, postings, end);
      if (end === listStarts.at(-1)) continue;
      terms.push(term);
      termStarts.push((termStarts.at(-1) as number) + term.length);
      listStarts.push(end);
      if (end - pausedAt < POSTINGS_PER_PIECE) continue;
      pausedAt = end;
      yield;
    }
    return {
      terms: terms.join(''),
      termStarts: Uint32Array.from(termStarts),
      listStarts: Uint32Array.from(listStarts),
      postings: postings.subarray(0, end),
    };
  }

  #open(term: string): number {
    const list = this.#added.open();
    this.#listOf.set(term, list);
    const group = term.slice(0, GROUP_CHARS);
    if (!this.#groups.get(group)?.push(term)) this.#groups.set(group, [term]);
    const stem = stemOf(term);
    if (stem !== term && !this.#addedForms.get(stem)?.push(term)) this.#addedForms.set(stem, [term]);
    return list;
  }

  #packedBeginning(prefix: string): Term[] {
    const terms: Term[] = [];
    for (let at = this.#firstFrom(prefix); ; at++) {
      const text = this.#termAt(at);
      if (!text?.startsWith(prefix)) return terms;
      terms.push({ text, at });
    }
  }

  #packedFormsOf(stem: string): string[] {
    const root = rootOf(stem);
    if (root === undefined) return [];
    const forms =
      this.#packedForms.get(stem) ??
      this.#packedBeginning(root).flatMap(({ text }) => (stemOf(text) === stem ? text : []));
    this.#packedForms.set(stem, forms);
    return forms;
  }

  #addedOf(term: string): Uint32Array {
    const list = this.#listOf.get(term);
    return list === undefined ? NONE : this.#added.items.subarray(this.#added.startOf(list), this.#added.endOf(list));
  }

  #packedAt(at: number): Uint32Array {
    return this.packed.postings.subarray(this.packed.listStarts[at], this.packed.listStarts[at + 1]);
  }

  #termAt(at: number): string | undefined {
    const { terms, termStarts } = this.packed;
    return at + 1 < termStarts.length ? terms.slice(termStarts[at], termStarts[at + 1]) : undefined;
  }

  /** The position of the first packed term that does not sort before `term`. */
  #firstFrom(term: string): number {
    let [low, high] = [0, this.packed.termStarts.length - 1];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.#termAt(middle) as string) < term) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function copy(list: Uint32Array, newSlots: Int32Array, into: Uint32Array, from: number): number {
  let end = from;
  for (let at = 0; at < list.length; at++) {
    const posting = list[at] as number;
    const slot = newSlots[posting >>> COUNT_BITS] ?? -1;
    if (slot >= 0) into[end++] = (slot << COUNT_BITS) | (posting & MAX_COUNT);
  }
  return end;
}
