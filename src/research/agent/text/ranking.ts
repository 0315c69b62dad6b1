/** Ranks passages for a question: by words, by wording and place, and by meaning if there is an embedder. */
import type { Embedder } from '../../../search/embedder.js';
import { placeCues, wordingCues } from './cues.js';
import { documentOverlaps } from './documents.js';
import { nearnessTo } from './nearness.js';
import { type Excerpt, type Overlap, overlapsWith, sectionOf } from './overlap.js';
import { byRecord, isAbstract, type Passage } from './passages.js';

export interface Scored<Item = Passage> extends Overlap {
  readonly passage: Item;
  /** To the question in meaning, if it was embedded. */
  readonly nearness?: number;
}

export interface RankingOptions {
  readonly embedder?: Embedder;
  readonly signal?: AbortSignal;
}

/**
 * Embedding is slow, so it is kept for the best by words, and for the first few others. Those come from the records
 * that the search put first, which it may have found by meaning alone.
 */
const EMBEDDED = { best: 24, bestOfDocuments: 48, others: 8 };
const MEANING_WEIGHT = 6;
/** Many passages of a document share a question's words, so meaning counts for more. On average this adds nothing. */
const IN_DOCUMENTS = { furtherWeight: 3, usualNearness: 0.5 };
/** Puts nearness on the scale of `match`, so that one threshold serves both. */
const MATCH_OF_NEARNESS = 0.8;
/** A passage that matches less has nothing to do with the question. */
const LEAST_MATCH = 0.2;

const bestFirst = (a: Overlap, b: Overlap): number => b.score - a.score;

async function withMeaning<Item extends Excerpt>(
  question: string,
  byWords: Scored<Item>[],
  { embedder, signal }: RankingOptions,
  isOfDocument: (excerpt: Item) => boolean = () => false,
): Promise<Scored<Item>[]> {
  if (!embedder || byWords.length === 0) return byWords;
  const best = byWords
    .toSorted(bestFirst)
    .filter(({ passage }, at) => at < (isOfDocument(passage) ? EMBEDDED.bestOfDocuments : EMBEDDED.best));
  const embedded = [...best, ...byWords.filter((one) => !best.includes(one)).slice(0, EMBEDDED.others)];
  // A sentence of a longer document often leaves its subject to its heading.
  const texts = embedded.map(({ passage }) =>
    [isOfDocument(passage) ? passage.heading : sectionOf(passage), passage.text].filter(Boolean).join(': '),
  );
  const nearness = await nearnessTo(question, texts, embedder, signal);
  // The rest are taken to be no nearer than any of the best, so they keep their order behind those.
  const assumed = Math.min(...nearness.slice(0, best.length));
  return byWords.map(({ passage, score, match }, at) => {
    const measured = nearness[embedded.indexOf(byWords[at] as Scored<Item>)];
    const near = measured ?? assumed;
    const further = isOfDocument(passage) ? IN_DOCUMENTS.furtherWeight * (near - IN_DOCUMENTS.usualNearness) : 0;
    return {
      passage,
      nearness: measured,
      score: score + MEANING_WEIGHT * near + further,
      match: Math.max(match, MATCH_OF_NEARNESS * (measured ?? 0)),
    };
  });
}

/** One score for each excerpt, in order, where nothing is known of the rest of its record. */
export async function scoredFor<Item extends Excerpt>(
  question: string,
  excerpts: readonly Item[],
  options: RankingOptions,
): Promise<Scored<Item>[]> {
  const cuesIn = wordingCues(question);
  const byWords = overlapsWith(question, excerpts).map(({ score, match }, at) => {
    const passage = excerpts[at] as Item;
    return { passage, match, score: score + cuesIn(passage.text) };
  });
  return withMeaning(question, byWords, options);
}

/** The passages that bear on one question, best first. `passages` are in the order of their records' search rank. */
export async function rankedFor(
  question: string,
  passages: readonly Passage[],
  options: RankingOptions = {},
): Promise<Scored[]> {
  const records = byRecord(passages);
  const placed = new Map(
    records.flatMap((ofRecord, rank) =>
      isAbstract(ofRecord) ? placeCues(ofRecord, rank).map((cue, at) => [ofRecord[at], cue] as const) : [],
    ),
  );
  const isOfDocument = (passage: Passage): boolean => !placed.has(passage);
  // Each kind is scored among all the passages, so that both agree on which words are rare.
  const asAbstracts = placed.size > 0 ? overlapsWith(question, passages) : [];
  const asDocuments = passages.some(isOfDocument) ? documentOverlaps(question, passages) : [];
  const cuesIn = wordingCues(question);
  const byWords = passages.map((passage, at) => {
    const { score, match } = (isOfDocument(passage) ? asDocuments : asAbstracts)[at] as Overlap;
    const wording = passage.kind === 'code' ? 0 : cuesIn(passage.text);
    return { passage, match, score: score + wording + (placed.get(passage) ?? 0) };
  });
  const scored = await withMeaning(question, byWords, options, isOfDocument);
  return scored.filter(({ match }) => match >= LEAST_MATCH).sort(bestFirst);
}
