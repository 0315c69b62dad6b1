/** A shorter term is a prefix of too many words to be useful, so it matches only whole words. */
const PREFIX_FROM_CHARS = 4;
const PREFIX_WEIGHT = 0.375;
const PREFIX_DECAY = 0.3;

/** Numbers the terms of an index from 0, and finds those that a query's term matches. */
export class Vocabulary {
  readonly #numbers = new Map<string, number>();
  readonly #byPrefix = new Map<string, { terms: string[]; numbers: number[] }>();

  numberOf(term: string): number {
    return this.#numbers.get(term) ?? this.#add(term);
  }

  /**
   * The term itself, with a `share` of 1. Unless `wholeWords` is set, also the terms that start with it, whose share
   * falls with their length.
   */
  forEachMatch(term: string, wholeWords: boolean, visit: (number: number, share: number) => void): void {
    const exact = this.#numbers.get(term);
    if (exact !== undefined) visit(exact, 1);
    if (wholeWords) return;
    const alike = this.#byPrefix.get(term.slice(0, PREFIX_FROM_CHARS));
    alike?.terms.forEach((longer, at) => {
      const { length } = longer;
      if (length <= term.length || !longer.startsWith(term)) return;
      visit(alike.numbers[at] as number, (PREFIX_WEIGHT * length) / (length + PREFIX_DECAY * (length - term.length)));
    });
  }

  #add(term: string): number {
    const number = this.#numbers.size;
    this.#numbers.set(term, number);
    if (term.length <= PREFIX_FROM_CHARS) return number;
    const prefix = term.slice(0, PREFIX_FROM_CHARS);
    const alike = this.#byPrefix.get(prefix);
    alike?.terms.push(term);
    alike?.numbers.push(number);
    if (!alike) this.#byPrefix.set(prefix, { terms: [term], numbers: [number] });
    return number;
  }
}
