/** Ranks passages for a question: by words, by wording and place, and by meaning if there is an embedder. */
import type { Embedder } from '../../../search/embedder.js';
import { placeCues, wordingCues } from './cues.js';
import { nearnessTo } from './nearness.js';
import { type Excerpt, type Overlap, overlapsWith, sectionOf } from './overlap.js';
import type { Passage } from './passages.js';

export interface Scored<Item = Passage> extends Overlap {
  readonly passage: Item;
}

export interface RankingOptions {
  readonly embedder?: Embedder;
  readonly signal?: AbortSignal;
}

/**
 * Embedding is slow, so it is kept for the best by words, and for the first few others. Those come from the records
 * that the search put first, which it may have found by meaning alone.
 */
const EMBEDDED = { best: 24, others: 8 };
const MEANING_WEIGHT = 6;
/** Puts nearness on the scale of `match`, so that one threshold serves both. */
const MATCH_OF_NEARNESS = 0.8;
/** A passage that matches less has nothing to do with the question. */
const LEAST_MATCH = 0.2;

const bestFirst = (a: Overlap, b: Overlap): number => b.score - a.score;

async function withMeaning<Item extends Excerpt>(
  question: string,
  byWords: readonly Scored<Item>[],
  embedder: Embedder,
  signal?: AbortSignal,
): Promise<Scored<Item>[]> {
  const best = byWords.toSorted(bestFirst).slice(0, EMBEDDED.best);
  const embedded = [...best, ...byWords.filter((one) => !best.includes(one)).slice(0, EMBEDDED.others)];
  // A sentence of a longer document often leaves its subject to its heading.
  const texts = embedded.map(({ passage }) => [sectionOf(passage), passage.text].filter(Boolean).join(': '));
  const nearness = await nearnessTo(question, texts, embedder, signal);
  // The rest are taken to be no nearer than any of the best, so they keep their order behind those.
  const assumed = Math.min(...nearness.slice(0, best.length));
  return byWords.map((one) => {
    const measured = nearness[embedded.indexOf(one)];
    return {
      passage: one.passage,
      score: one.score + MEANING_WEIGHT * (measured ?? assumed),
      match: Math.max(one.match, MATCH_OF_NEARNESS * (measured ?? 0)),
    };
  });
}

/** One score for each excerpt, in order. `priorOf` adds what else is known of one, in log odds. */
export async function scoredFor<Item extends Excerpt>(
  question: string,
  excerpts: readonly Item[],
  { embedder, signal }: RankingOptions,
  priorOf: (excerpt: Item) => number = () => 0,
): Promise<Scored<Item>[]> {
  const cuesIn = wordingCues(question);
  const byWords = overlapsWith(question, excerpts).map(({ score, match }, at) => {
    const passage = excerpts[at] as Item;
    return { passage, match, score: score + cuesIn(passage.text) + priorOf(passage) };
  });
  return embedder && byWords.length > 0 ? withMeaning(question, byWords, embedder, signal) : byWords;
}

/** The passages that bear on one question, best first. `passages` are in the order of their records' search rank. */
export async function rankedFor(
  question: string,
  passages: readonly Passage[],
  options: RankingOptions = {},
): Promise<Scored[]> {
  const cues = placeCues(passages);
  const scored = await scoredFor(question, passages, options, (passage) => cues.get(passage) ?? 0);
  return scored.filter(({ match }) => match >= LEAST_MATCH).sort(bestFirst);
}
