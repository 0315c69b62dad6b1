/** Which embedder and judge a node uses. */
import type { FindEmbedder } from '../../search/embedder.js';
import type { Meaning } from './meaning.js';

export function chooseEmbedder(): FindEmbedder {
  return async () => (await import('./local-embedder.js')).findLocalEmbedder();
}

export function chooseMeaning(): Meaning {
  return { embedder: chooseEmbedder(), judge: async () => undefined };
}
