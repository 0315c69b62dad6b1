import { join } from 'node:path';
import type { Embedder } from '../../search/embedder.js';
import { EMBEDDING_MODEL } from './catalogue.js';
import { type ModelSource, type RuntimeModel, runModel } from './runtime.js';
import { findModel } from './store.js';
import { normalized } from './vectors.js';

/** The length at which the model's authors cut their texts. */
const MAX_TOKENS = 256;
/** Beyond this, the runtime's speed makes up for its start. */
const SHORT_QUERY_BYTES = 600;

function embeddingModel(folder: string, engine?: ModelSource['engine']): RuntimeModel {
  return {
    id: `${EMBEDDING_MODEL.repository}${engine ? ' for queries' : ''}`,
    load: async () => ({
      graph: join(folder, 'onnx/model_quantized.onnx'),
      engine,
      tokenizer: join(folder, 'tokenizer.json'),
      tokenizerConfig: join(folder, 'tokenizer_config.json'),
      maxTokens: MAX_TOKENS,
      pooling: 'mean',
    }),
  };
}

/** Undefined until the model has been pulled. */
export async function findLocalEmbedder(): Promise<Embedder | undefined> {
  const folder = await findModel(EMBEDDING_MODEL);
  if (!folder) return undefined;
  const { repository, revision } = EMBEDDING_MODEL;
  return {
    id: `${repository}@${revision.slice(0, 12)}/int8/${MAX_TOKENS}`,
    async embed(texts, signal, purpose) {
      const vectors: Float32Array[] = [];
      for (const text of texts) {
        // Whether the runtime has started plays no part, so a query gets the same vector after a restart as before.
        const engine = purpose === 'query' && Buffer.byteLength(text) <= SHORT_QUERY_BYTES ? 'minilm' : undefined;
        vectors.push(...(await runModel(embeddingModel(folder, engine), [{ text }], signal)).map(normalized));
      }
      return vectors;
    },
  };
}
