/**
 * The embedding model's forward pass for queries, with no ONNX Runtime. That is over twice as fast, but takes half a
 * second to start. This fits only the pinned file, a BERT whose matrices are int8 with a scale for each column.
 * test/real-models compares its vectors with the runtime's.
 */
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { kernelFor } from './matrix-kernel.js';
import { weightsIn } from './onnx-weights.js';

const WIDTH = 384;
const HEAD_WIDTH = 32;
const LAYERS = 6;
const EPSILON = 1e-12;
const TABLE_ZERO_POINT = 128;

/** @typedef {Float32Array[]} Rows One for each token. */

/** @type {(a: Float32Array, b: Float32Array, from?: number, to?: number) => number} */
function dot(a, b, from = 0, to = a.length) {
  let sum = 0;
  for (let at = from; at < to; at++) sum += (a[at] ?? 0) * (b[at] ?? 0);
  return sum;
}

/** @type {(sum: Float32Array, row: Float32Array, factor?: number, from?: number, to?: number) => void} */
function addTo(sum, row, factor = 1, from = 0, to = sum.length) {
  for (let at = from; at < to; at++) sum[at] = (sum[at] ?? 0) + factor * (row[at] ?? 0);
}

/** @type {(row: Float32Array, scales: Float32Array, bias: Float32Array) => Float32Array} */
function scaleAndShift(row, scales, bias) {
  for (let at = 0; at < row.length; at++) row[at] = (row[at] ?? 0) * (scales[at] ?? 0) + (bias[at] ?? 0);
  return row;
}

/** To a mean of 0 and a variance of 1. */
function standardize(/** @type {Float32Array} */ row) {
  let mean = 0;
  for (let at = 0; at < WIDTH; at++) mean += (row[at] ?? 0) / WIDTH;
  const deviation = Math.sqrt(dot(row, row) / WIDTH - mean * mean + EPSILON);
  for (let at = 0; at < WIDTH; at++) row[at] = ((row[at] ?? 0) - mean) / deviation;
  return row;
}

/** The usual tanh approximation, written as a sigmoid. */
function gelu(/** @type {Float32Array} */ row) {
  for (let at = 0; at < row.length; at++) {
    const x = row[at] ?? 0;
    row[at] = x / (1 + Math.exp(-1.595769 * x * (1 + 0.044715 * x * x)));
  }
  return row;
}

/** @type {(query: Float32Array, keys: Rows, values: Rows) => Float32Array} */
function attend(query, keys, values) {
  const mixed = new Float32Array(WIDTH);
  for (let from = 0; from < WIDTH; from += HEAD_WIDTH) {
    const scores = keys.map((key) => dot(query, key, from, from + HEAD_WIDTH) / Math.sqrt(HEAD_WIDTH));
    const most = Math.max(...scores);
    const odds = scores.map((score) => Math.exp(score - most));
    const total = odds.reduce((sum, one) => sum + one);
    values.forEach((value, at) => void addTo(mixed, value, (odds[at] ?? 0) / total, from, from + HEAD_WIDTH));
  }
  return mixed;
}

/** Reads the file straight into the kernel's memory, since a copy takes as long as the reading. */
function kernelOver(/** @type {string} */ path) {
  const kernel = kernelFor(statSync(path).size);
  const descriptor = openSync(path, 'r');
  try {
    for (let at = 0; at < kernel.file.length; ) {
      const read = readSync(descriptor, kernel.file.subarray(at));
      if (read === 0) throw new Error('its file was cut short');
      at += read;
    }
  } finally {
    closeSync(descriptor);
  }
  return kernel;
}

/**
 * Returns a function from a text's token IDs to the last hidden state.
 * @param {string} path The ONNX file.
 * @returns {(ids: number[]) => Float32Array}
 */
export function miniLm(path) {
  const { file, multiply } = kernelOver(path);
  const weights = weightsIn(file);
  const bytes = (/** @type {string} */ name) => {
    const found = weights.get(name);
    if (!found) throw new Error(`it has no tensor ${name}`);
    return found;
  };
  // Copied, since they are not aligned in the file.
  const floats = (/** @type {string} */ name) => new Float32Array(bytes(name).slice().buffer);
  // The matrices have numbers for names, and are stored in the order in which they are used.
  const matrices = [...weights.keys()].flatMap((name) => /^(onnx::MatMul_\d+)_quantized$/.exec(name)?.[1] ?? []);

  function table(/** @type {string} */ name) {
    const rows = bytes(`embeddings.${name}_embeddings.weight_quantized`);
    const [scale = 0] = floats(`embeddings.${name}_embeddings.weight_scale`);
    return (/** @type {number} */ row) =>
      Float32Array.from(rows.subarray(row * WIDTH, (row + 1) * WIDTH), (value) => (value - TABLE_ZERO_POINT) * scale);
  }

  function dense(/** @type {string} */ name) {
    const number = matrices.shift();
    const [matrix, scales, bias] = [bytes(`${number}_quantized`), floats(`${number}_scale`), floats(`${name}.bias`)];
    return (/** @type {Rows} */ rows) =>
      multiply(rows, matrix, bias.length).map((row) => scaleAndShift(row, scales, bias));
  }

  function addAndNormalize(/** @type {string} */ name) {
    const [scales, bias] = [floats(`${name}.LayerNorm.weight`), floats(`${name}.LayerNorm.bias`)];
    return (/** @type {Rows[]} */ ...[rows = [], ...others]) => {
      for (const other of others)
        for (const [at, row] of rows.entries()) addTo(row, /** @type {Float32Array} */ (other[at]));
      return rows.map((row) => scaleAndShift(standardize(row), scales, bias));
    };
  }

  function layer(/** @type {string} */ name) {
    const query = dense(`${name}.attention.self.query`);
    const key = dense(`${name}.attention.self.key`);
    const value = dense(`${name}.attention.self.value`);
    const project = dense(`${name}.attention.output.dense`);
    const widen = dense(`${name}.intermediate.dense`);
    const narrow = dense(`${name}.output.dense`);
    const afterAttention = addAndNormalize(`${name}.attention.output`);
    const afterFeedForward = addAndNormalize(`${name}.output`);
    return (/** @type {Rows} */ rows) => {
      const [keys, values] = [key(rows), value(rows)];
      const attended = afterAttention(project(query(rows).map((one) => attend(one, keys, values))), rows);
      return afterFeedForward(narrow(widen(attended).map(gelu)), attended);
    };
  }

  const [word, position, tokenType] = [table('word'), table('position'), table('token_type')];
  const embed = addAndNormalize('embeddings');
  const layers = Array.from({ length: LAYERS }, (_, at) => layer(`encoder.layer.${at}`));
  return (ids) => {
    const embedded = embed(
      ids.map(word),
      [...ids.keys()].map(position),
      ids.map(() => tokenType(0)),
    );
    const state = new Float32Array(ids.length * WIDTH);
    for (const [at, row] of layers.reduce((rows, next) => next(rows), embedded).entries()) state.set(row, at * WIDTH);
    return state;
  };
}
