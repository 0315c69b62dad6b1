/**
 * The thread that runs the local models. It is JavaScript, checked by tsc, because a thread does not inherit the loader
 * that runs TypeScript from source.
 */
import { readFileSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { Tokenizer } from '@huggingface/tokenizers';
import { miniLm } from './minilm.js';

/** @import { Forward, ModelInput, ModelSource, Reply, Request } from './worker-messages.js' */
/** @typedef {{ source: ModelSource, forward: Forward, tokenizer: Tokenizer }} Loaded */

/** More than tokens average in any script, so that cutting a huge text before tokenizing it loses nothing that fits. */
const MAX_CHARS_PER_TOKEN = 32;

/** @type {Map<string, Loaded>} */
const models = new Map();

/** @param {string} path */
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/**
 * @param {ModelSource} source
 * @returns {Promise<Forward>}
 */
async function openForward(source) {
  const { graph, engine } = source;
  if (engine !== 'minilm' || typeof graph !== 'string') return (await import('./onnx-session.js')).openSession(source);
  const forward = miniLm(graph);
  return async ({ input_ids }) => forward(input_ids);
}

/** @param {ModelSource} source */
const openTokenizer = (source) => new Tokenizer(readJson(source.tokenizer), readJson(source.tokenizerConfig));

/**
 * @param {Loaded} model
 * @param {ModelInput} input
 */
function encode({ tokenizer, source: { maxTokens } }, { text, pair }) {
  const special = new Set([...tokenizer.get_added_tokens_decoder().values()].map(({ content }) => content));
  special.delete(tokenizer.model?.unk_token ?? '');
  /** @type {(whole: string) => string[]} */
  const tokenize = (whole) => tokenizer.tokenize(whole.slice(0, maxTokens * MAX_CHARS_PER_TOKEN));
  // A document that says "[SEP]" must not end its own passage and begin a claim.
  const tokensOf = (/** @type {string} */ whole) => tokenize(whole).filter((token) => !special.has(token));
  /** @type {(a: string[], b: string[]) => { tokens: string[], token_type_ids?: number[] }} */
  const join = (a, b) => tokenizer.post_processor?.(a, pair === undefined ? null : b, true) ?? { tokens: [...a, ...b] };

  const [first, second] = [tokensOf(text), tokensOf(pair ?? '')];
  const room = maxTokens - join([], []).tokens.length;
  while (first.length + second.length > room) (first.length > second.length ? first : second).pop();
  const { tokens, token_type_ids } = join(first, second);
  return {
    input_ids: tokens.map((token) => tokenizer.token_to_id(token) ?? tokenizer.model?.unk_token_id ?? 0),
    attention_mask: tokens.map(() => 1),
    token_type_ids: token_type_ids ?? tokens.map(() => 0),
  };
}

/**
 * @param {Float32Array} rows
 * @param {number} count
 */
function meanOf(rows, count) {
  const width = rows.length / count;
  return Float32Array.from({ length: width }, (_, column) => {
    let sum = 0;
    for (let at = column; at < rows.length; at += width) sum += /** @type {number} */ (rows[at]);
    return sum / count;
  });
}

/**
 * @param {Loaded} model
 * @param {ModelInput} input
 */
async function run(model, input) {
  const encoded = encode(model, input);
  const output = await model.forward(encoded);
  return model.source.pooling === 'mean' ? meanOf(output, encoded.input_ids.length) : output;
}

/** @param {Request} request */
async function perform(request) {
  if ('input' in request) return run(/** @type {Loaded} */ (models.get(request.model)), request.input);
  const { source } = request;
  models.set(request.model, { source, tokenizer: openTokenizer(source), forward: await openForward(source) });
  return new Float32Array();
}

/** @param {Reply} reply */
const send = (reply) => parentPort?.postMessage(reply);

// ONNX Runtime allows one call at a time.
let queue = Promise.resolve();
parentPort?.on('message', (/** @type {Request} */ request) => {
  const { id } = request;
  queue = queue
    .then(() => perform(request))
    .then(
      (output) => send({ id, output }),
      (error) => send({ id, error: error instanceof Error ? error.message : String(error) }),
    );
});
