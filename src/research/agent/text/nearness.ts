/** How close texts are to a question in meaning. */
import QuickLRU from 'quick-lru';
import { type Embedder, similarity } from '../../../search/embedder.js';
import { UNRELATED_TEXTS, unrelatedSimilarity } from '../../../search/fusion.js';

/** Shared by a process's agents, since the steps of a cycle, and its goal and hypotheses, rank the same texts. */
const vectors = new QuickLRU<string, Float32Array>({ maxSize: 1_000 });

async function vectorsOf(embedder: Embedder, texts: readonly string[], signal?: AbortSignal): Promise<Float32Array[]> {
  const keyOf = (text: string): string => `${embedder.id}\n${text}`;
  const found = new Map(texts.map((text) => [text, vectors.get(keyOf(text))]));
  const missing = [...found.keys()].filter((text) => !found.get(text));
  const made = missing.length > 0 ? await embedder.embed(missing, signal) : [];
  for (const [at, text] of missing.entries()) {
    found.set(text, made[at]);
    vectors.set(keyOf(text), made[at] as Float32Array);
  }
  return texts.map((text) => found.get(text) as Float32Array);
}

/** For each text: about 0 if it is unrelated to the question and 1 if it is the same, whatever the model. */
export async function nearnessTo(
  question: string,
  texts: readonly string[],
  embedder: Embedder,
  signal?: AbortSignal,
): Promise<number[]> {
  const all = await vectorsOf(embedder, [question, ...UNRELATED_TEXTS, ...texts], signal);
  const [asked] = all.splice(0, 1) as [Float32Array];
  const unrelated = unrelatedSimilarity(all.splice(0, UNRELATED_TEXTS.length));
  return all.map((vector) => (similarity(asked, vector) - unrelated) / (1 - unrelated));
}
