/** An AI SDK embedding model as an `Embedder`. Nothing is loaded or sent until the first text. */
import type { EmbeddingModel } from 'ai';
import { cut } from '../../agents/cutting.js';
import { type Endpoint, endpointOf } from '../../agents/models/endpoint.js';
import { redactorFor } from '../../agents/models/secrets.js';
import { messageOf, SocietyError } from '../../errors.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { Embedder } from '../../search/embedder.js';
import { normalized } from './vectors.js';

export type EmbeddingObject = Exclude<EmbeddingModel, string>;

/** About 512 tokens, which is all that many models take. */
const MAX_TEXT_CHARS = 1_800;
const MAX_TEXTS_PER_REQUEST = 64;
const TIMEOUT_MS = 120_000;
const ERROR_CHARS = 1_000;

async function modelAt({ provider, modelId, baseURL, apiKey }: Endpoint): Promise<EmbeddingObject> {
  const [{ createOpenAICompatible }, { modelFetch }] = await Promise.all([
    import('@ai-sdk/openai-compatible'),
    import('../../agents/models/transport.js'),
  ]);
  return createOpenAICompatible({ name: provider, baseURL, apiKey, fetch: modelFetch }).embeddingModel(modelId);
}

function embedderOf(id: string, modelId: string, load: () => Promise<EmbeddingObject>): Embedder {
  let dimensions: number | undefined;

  function checked(vectors: number[][], count: number): Float32Array[] {
    if (vectors.length !== count) throw new Error(`gave ${vectors.length} vectors for ${count} texts.`);
    if (!vectors.every((vector) => vector.length > 0 && vector.every(Number.isFinite)))
      throw new Error('gave a vector that is empty or holds something other than numbers.');
    dimensions ??= vectors[0]?.length;
    if (vectors.some(({ length }) => length !== dimensions)) throw new Error('gave vectors of different lengths.');
    return vectors.map(normalized);
  }

  return {
    id,
    async embed(texts, signal = new AbortController().signal) {
      const [model, { withRetries }] = await Promise.all([load(), import('../../agents/models/retries.js')]);
      const redact = await redactorFor(model);
      const most = Math.max(1, Math.min(MAX_TEXTS_PER_REQUEST, (await model.maxEmbeddingsPerCall) ?? Infinity));
      // Servers refuse an empty text.
      const sent = texts.map((text) => redact(text).slice(0, MAX_TEXT_CHARS).toWellFormed().trim() || '-');
      const vectors: Float32Array[] = [];
      try {
        for (let at = 0; at < sent.length; at += most) {
          const values = sent.slice(at, at + most);
          const request = async (abortSignal: AbortSignal) => model.doEmbed({ values, abortSignal });
          vectors.push(...checked((await withRetries(request, TIMEOUT_MS, signal)).embeddings, values.length));
        }
        return vectors;
      } catch (error) {
        signal.throwIfAborted();
        const message = redact(`The embedding model ${modelId} ${messageOf(error)}`);
        throw new SocietyError('unavailable', cut(message, ERROR_CHARS).trim());
      }
    },
  };
}

/** Throws at once if the name is wrong or its key is missing. */
export function sdkEmbedder(model: string | EmbeddingObject): Embedder {
  if (typeof model !== 'string')
    return embedderOf(`${model.provider}:${model.modelId}`, model.modelId, async () => model);
  if (/^\s*anthropic:/.test(model)) {
    throw new SocietyError('invalid_input', 'Anthropic has no embedding models. Use openai:ID, ollama:ID or URL#ID.');
  }
  const endpoint = endpointOf(model);
  if (endpoint.apiKey) knownSecrets().add(endpoint.apiKey);
  return embedderOf(`${endpoint.baseURL}#${endpoint.modelId}`, endpoint.modelId, () => modelAt(endpoint));
}
