import type { FindEmbedder } from '../../search/embedder.js';
import type { Judge } from './judge.js';

/** The models that rank and judge by meaning. Either may be missing. */
export interface Meaning {
  readonly embedder: FindEmbedder;
  readonly judge: () => Promise<Judge | undefined>;
  /** Whether the operator asked for no judge. A writer then does not stand in for one. */
  readonly isJudgingOff?: boolean;
}
