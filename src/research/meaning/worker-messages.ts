/** What passes between the runtime and its thread. */

export interface ModelSource {
  /** The path of an ONNX file, or its bytes. */
  readonly graph: string | Uint8Array;
  /** In place of ONNX Runtime. See minilm.js. */
  readonly engine?: 'minilm';
  /** The paths of tokenizer.json and tokenizer_config.json. */
  readonly tokenizer: string;
  readonly tokenizerConfig: string;
  /** Special tokens included. The longer of `text` and `pair` loses its end first. */
  readonly maxTokens: number;
  /** A float16 table with a row for each token. The graph gets only the text's rows, as `token_rows`, to save memory. */
  readonly tokenRows?: { readonly path: string; readonly offset: number; readonly width: number };
  /** Averages the output over the tokens. */
  readonly pooling?: 'mean';
}

export interface ModelInput {
  readonly text: string;
  readonly pair?: string;
}

/** Gives a model's first output for one tokenized input. */
export type Forward = (
  encoded: Record<'input_ids' | 'attention_mask' | 'token_type_ids', number[]>,
) => Promise<Float32Array>;

export type Task = { readonly model: string } & ({ readonly source: ModelSource } | { readonly input: ModelInput });
export type Request = Task & { readonly id: number };
export type Reply = { readonly id: number } & ({ readonly output: Float32Array } | { readonly error: string });
