import { join } from 'node:path';
import type { Embedder } from '../../search/embedder.js';
import { EMBEDDING_MODEL } from './catalogue.js';
import { type RuntimeModel, runModel } from './runtime.js';
import { findModel } from './store.js';
import { normalized } from './vectors.js';

/** The length at which the model's authors cut their texts. */
const MAX_TOKENS = 256;

/** Undefined until the model has been pulled. */
export async function findLocalEmbedder(): Promise<Embedder | undefined> {
  const folder = await findModel(EMBEDDING_MODEL);
  if (!folder) return undefined;
  const { repository, revision } = EMBEDDING_MODEL;
  const model: RuntimeModel = {
    id: repository,
    load: async () => ({
      graph: join(folder, 'onnx/model_quantized.onnx'),
      tokenizer: join(folder, 'tokenizer.json'),
      tokenizerConfig: join(folder, 'tokenizer_config.json'),
      maxTokens: MAX_TOKENS,
      pooling: 'mean',
    }),
  };
  return {
    id: `${repository}@${revision.slice(0, 12)}/int8/${MAX_TOKENS}`,
    async embed(texts, signal) {
      const inputs = texts.map((text) => ({ text }));
      return (await runModel(model, inputs, signal)).map(normalized);
    },
  };
}
