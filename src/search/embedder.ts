/** Turns texts into vectors that lie close together when the texts mean much the same. */
export interface Embedder {
  /** Names the model and all else that shapes its vectors. Vectors are comparable only under one name. */
  readonly id: string;
  /**
   * One vector of length 1 for each text, in order. A text that is too long for the model is cut. For a search's
   * `query`, a model may use a way that starts sooner.
   */
  embed(texts: readonly string[], signal?: AbortSignal, purpose?: 'query'): Promise<Float32Array[]>;
}

/** Asked at each use, so that a running node takes up models that are downloaded later. */
export type FindEmbedder = () => Promise<Embedder | undefined>;

/** The cosine of two vectors of length 1. */
export function similarity(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}
