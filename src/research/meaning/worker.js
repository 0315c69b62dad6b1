/**
 * The thread that runs the local models. It is JavaScript, checked by tsc, because a thread does not inherit the loader
 * that runs TypeScript from source.
 */
import { closeSync, openSync, readSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { Tokenizer } from '@huggingface/tokenizers';
import { env, InferenceSession, Tensor } from 'onnxruntime-web';

/** @import { ModelInput, ModelSource, Reply, Request } from './worker-messages.js' */
/** @typedef {{ source: ModelSource, session: InferenceSession, tokenizer: Tokenizer }} Loaded */

/** More than tokens average in any script, so that cutting a huge text before tokenizing it loses nothing that fits. */
const MAX_CHARS_PER_TOKEN = 32;

env.wasm.numThreads = workerData.threads;
env.logLevel = 'fatal';

/** @type {Map<string, Loaded>} */
const models = new Map();

/** @param {string} path */
const readJson = async (path) => JSON.parse(await readFile(path, 'utf8'));

/** @param {ModelSource} source */
async function openSession({ graph, externalData = [] }) {
  return InferenceSession.create(typeof graph === 'string' ? await readFile(graph) : graph, {
    externalData: await Promise.all(
      externalData.map(async ({ name, path }) => ({ path: name, data: await readFile(path) })),
    ),
    logSeverityLevel: 4,
    // Threads that spin while they wait would take the cores from the node.
    extra: { session: { intra_op: { allow_spinning: '0' } } },
  });
}

/** @param {ModelSource} source */
const openTokenizer = async (source) =>
  new Tokenizer(await readJson(source.tokenizer), await readJson(source.tokenizerConfig));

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
 * @param {NonNullable<ModelSource['tokenRows']>} table
 * @param {number[]} ids
 */
function rowsOf({ path, offset, width }, ids) {
  const rows = new Uint16Array(ids.length * width);
  const bytes = width * rows.BYTES_PER_ELEMENT;
  const file = openSync(path, 'r');
  try {
    for (const [at, id] of ids.entries()) {
      if (readSync(file, rows, at * bytes, bytes, offset + id * bytes) < bytes) throw new Error(`${path} is cut short`);
    }
  } finally {
    closeSync(file);
  }
  return new Tensor('float16', rows, [ids.length, width]);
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
  const { session, source } = model;
  const encoded = encode(model, input);
  const { length } = encoded.input_ids;
  const feeds = Object.entries(encoded)
    .filter(([name]) => session.inputNames.includes(name))
    .map(([name, values]) => [name, new Tensor('int64', BigInt64Array.from(values, BigInt), [1, length])]);
  if (source.tokenRows) feeds.push(['token_rows', rowsOf(source.tokenRows, encoded.input_ids)]);
  const [output] = Object.values(await session.run(Object.fromEntries(feeds), session.outputNames.slice(0, 1)));
  if (!(output?.data instanceof Float32Array)) throw new Error('its output is not float32');
  return source.pooling === 'mean' ? meanOf(output.data, length) : output.data;
}

/** @param {Request} request */
async function perform(request) {
  if ('input' in request) return run(/** @type {Loaded} */ (models.get(request.model)), request.input);
  const { source } = request;
  const [session, tokenizer] = await Promise.all([openSession(source), openTokenizer(source)]);
  models.set(request.model, { source, session, tokenizer });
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
