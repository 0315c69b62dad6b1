/** Joins a ranking by words and a ranking by meaning into one. */
import { bestFirst } from './best-first.js';
import { similarity } from './embedder.js';

/** The rest of a score comes from the words. */
const MEANING_SHARE = 0.6;
/**
 * Every query has nearest vectors, so a text that has none of its words must lie at least this far along the way from
 * unrelated to identical, and be among the nearest few.
 */
const LEAST_NEARNESS = 0.3;
export const MOST_BY_MEANING_ALONE = 50;
/** A model that cannot tell the texts below apart must still be able to find something. */
const MAX_UNRELATED = 0.8;

/** Unrelated texts have a similarity near 0 under some models and above 0.7 under others. These measure it. */
export const UNRELATED_TEXTS = [
  'The ferry leaves the harbour at nine on weekdays.',
  'Whisk two eggs with sugar until they are pale.',
  'A prime number has exactly two divisors.',
  'She was elected to the senate after a recount.',
];

/** From the vectors of `UNRELATED_TEXTS`. */
export function unrelatedSimilarity(vectors: readonly Float32Array[]): number {
  const pairs = vectors.flatMap((one, at) => vectors.slice(at + 1).map((other) => similarity(one, other)));
  return Math.min(MAX_UNRELATED, pairs.reduce((sum, pair) => sum + pair, 0) / Math.max(1, pairs.length));
}

export interface Candidate {
  /** Its BM25 score, which is 0 if it has no word of the query. */
  readonly words: number;
  readonly similarity: number;
  /** Multiplies its score. Default: 1. */
  readonly weight?: number;
}

/**
 * The candidates that match, best first, with ties in the order given. Each score counts as a share of the best of its
 * kind, which keeps the lead of a clear winner where ranks alone would lose it.
 */
export function fused<Item extends Candidate>(candidates: readonly Item[], unrelated: number): Iterable<Item> {
  const nearnessOf = (item: Item): number => (item.similarity - unrelated) / (1 - unrelated);
  const bestWords = candidates.reduce((best, { words }) => Math.max(best, words), Number.MIN_VALUE);
  const bestNearness = candidates.reduce((best, item) => Math.max(best, nearnessOf(item)), LEAST_NEARNESS);
  const scoreOf = (item: Item): number =>
    (1 - MEANING_SHARE) * (item.words / bestWords) + MEANING_SHARE * (nearnessOf(item) / bestNearness);
  const near = candidates
    .filter((item) => item.words === 0 && nearnessOf(item) >= LEAST_NEARNESS)
    .sort((a, b) => b.similarity - a.similarity);
  const matching = candidates.filter(({ words }) => words > 0).concat(near.slice(0, MOST_BY_MEANING_ALONE));
  return bestFirst(matching, (item) => scoreOf(item) * (item.weight ?? 1));
}
