/** Textbook BM25. It shares no code with the product's, so that a fault in one does not hide in the comparison. */
import { stemmer } from 'stemmer';
import { sum } from '../numbers.js';
import type { Answer } from './figures.js';
import type { Abstract } from './scifact.js';

/** The parameters and stop words are Lucene's defaults. */
const K1 = 1.2;
const B = 0.75;
const STOP_WORDS = new Set(
  `a an and are as at be but by for if in into is it no not of on or such that the their then there these they this to
  was will with`.split(/\s+/),
);

const termsOf = (text: string): string[] =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter((word) => !STOP_WORDS.has(word)).map(stemmer);

/** Returns a search, which gives the items that match, best first. */
function indexOf<Item>(items: readonly Item[], textOf: (item: Item) => string): (query: string) => Item[] {
  const postings = new Map<string, Map<number, number>>();
  const lengths = items.map((item, at) => {
    const terms = termsOf(textOf(item));
    for (const term of terms) {
      const counts = postings.get(term) ?? new Map<number, number>();
      postings.set(term, counts.set(at, (counts.get(at) ?? 0) + 1));
    }
    return terms.length;
  });
  const average = sum(lengths) / items.length;
  return (query) => {
    const scores = new Map<number, number>();
    for (const term of termsOf(query)) {
      const counts = postings.get(term) ?? new Map<number, number>();
      const idf = Math.log(1 + (items.length - counts.size + 0.5) / (counts.size + 0.5));
      for (const [at, count] of counts) {
        const norm = K1 * (1 - B + (B * (lengths[at] ?? 0)) / average);
        scores.set(at, (scores.get(at) ?? 0) + (idf * count * (K1 + 1)) / (count + norm));
      }
    }
    return [...scores].sort(([, a], [, b]) => b - a).flatMap(([at]) => items[at] ?? []);
  };
}

export function baselineOf(corpus: readonly Abstract[]) {
  const find = indexOf(corpus, ({ title, abstract }) => [title, ...abstract].join(' '));
  return {
    search: (query: string): number[] => find(query).map(({ doc_id }) => doc_id),
    /** Its findings are the best sentence of each of the three best abstracts. */
    answer: (claim: string): Answer => ({
      verdict: 'none',
      findings: find(claim)
        .slice(0, 3)
        .map(({ doc_id, abstract }) => ({ docIds: [doc_id], text: indexOf(abstract, String)(claim)[0] ?? '' })),
    }),
  };
}
