import type { FindEmbedder } from '../../search/embedder.js';
import type { Judge } from './judge.js';

/** The models that rank and judge by meaning. Either may be missing. */
export interface Meaning {
  readonly embedder: FindEmbedder;
  readonly judge: () => Promise<Judge | undefined>;
}
