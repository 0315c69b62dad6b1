/** Made-up text with the statistics of English: Zipf's law over an open vocabulary, in which common words are short. */
const VOCABULARY = 200_000;
const FUNCTION_WORDS = 'the of and to a in is that for it as with was on be by at this are from or an which'.split(' ');
const SYLLABLES = 'con pro ter in re de al ti ma ver si lo na tra mi cu pe ra ex no di ga bel for u stan ko ph'.split(
  ' ',
);

/** 0 is the commonest. Rarer words extend commoner ones, so a prefix has many words to match. */
export function wordAt(rank: number): string {
  if (rank < FUNCTION_WORDS.length) return FUNCTION_WORDS[rank] as string;
  let word = '';
  for (let rest = rank + SYLLABLES.length; rest > 0; rest = Math.floor(rest / SYLLABLES.length))
    word += SYLLABLES[rest % SYLLABLES.length];
  return word;
}

/** The commonest words that a search does not ignore. */
export const commonWords = (count: number): string =>
  Array.from({ length: count }, (_, at) => wordAt(FUNCTION_WORDS.length + at)).join(' ');

/** Seeded, so that every run has the same text. */
export class Prose {
  #state = 1;

  #random(): number {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return this.#state / 2_147_483_647;
  }

  between(least: number, most: number): number {
    return least + Math.floor(this.#random() * (most - least + 1));
  }

  /** From 0, with a chance in inverse proportion to the rank. */
  rank(among: number): number {
    return Math.floor((among + 1) ** this.#random()) - 1;
  }

  words(least: number, most = least): string {
    return Array.from({ length: this.between(least, most) }, () => wordAt(this.rank(VOCABULARY))).join(' ');
  }

  card() {
    return {
      type: this.between(0, 9) === 0 ? ('question' as const) : ('finding' as const),
      title: this.words(4, 10),
      content: `${this.words(20, 140)}.`,
      tags: Array.from({ length: this.between(0, 4) }, () => `topic${this.rank(500)}`),
    };
  }
}
