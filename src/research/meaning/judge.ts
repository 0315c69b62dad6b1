export interface Pair {
  readonly passage: string;
  readonly claim: string;
}

export interface Judgement {
  readonly stance: 'for' | 'against' | 'neither';
  /** How sure the judge is of that stance, from 0 to 1. */
  readonly strength: number;
}

/** Says whether a passage supports a claim, contradicts it or does neither. */
export interface Judge {
  /** As a report shows it. */
  readonly name: string;
  /** One judgement for each pair, in order. */
  judge(pairs: readonly Pair[], signal?: AbortSignal): Promise<Judgement[]>;
}
