import QuickLRU from 'quick-lru';
import type { Usage } from '../../protocol/intents.js';

export interface Pair {
  readonly passage: string;
  readonly claim: string;
  /** The title, heading and paragraph around the passage. Left out when a scan compares two cards. */
  readonly context?: string;
}

export interface Judgement {
  readonly stance: 'for' | 'against' | 'neither';
  /** How sure the judge is of that stance, from 0 to 1. */
  readonly strength: number;
  /** In the judge's own words, if it gives any. */
  readonly reason?: string;
}

/** Says whether a passage supports a claim, contradicts it or does neither. */
export interface Judge {
  /** As a report shows it. */
  readonly name: string;
  /**
   * One judgement for each pair, in order, or undefined where its answer could not be read. A judge that costs money or
   * tokens tells `spend` of each use, which counts toward the mission's budget.
   */
  judge(
    pairs: readonly Pair[],
    signal?: AbortSignal,
    spend?: (usage: Usage) => void,
  ): Promise<(Judgement | undefined)[]>;
}

type JudgeOne = (pair: Pair, signal?: AbortSignal, spend?: (usage: Usage) => void) => Promise<Judgement | undefined>;

const PAIRS_REMEMBERED = 2_000;

/** Remembers its judgements, because a challenge step and a retry ask about the same pairs as the step before. */
export function pairByPair(name: string, judgeOne: JudgeOne): Judge {
  const known = new QuickLRU<string, Judgement>({ maxSize: PAIRS_REMEMBERED });
  return {
    name,
    async judge(pairs, signal, spend) {
      const judgements: (Judgement | undefined)[] = [];
      for (const pair of pairs) {
        const key = JSON.stringify(pair);
        const judgement = known.get(key) ?? (await judgeOne(pair, signal, spend));
        if (judgement) known.set(key, judgement);
        judgements.push(judgement);
      }
      return judgements;
    },
  };
}
