/** A model on ONNX Runtime's WebAssembly. */
import { closeSync, openSync, readSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { workerData } from 'node:worker_threads';
import { env, InferenceSession, Tensor } from 'onnxruntime-web';

/** @import { Forward, ModelSource } from './worker-messages.js' */

env.wasm.numThreads = workerData.threads;
env.logLevel = 'fatal';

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
 * @param {ModelSource} source
 * @returns {Promise<Forward>}
 */
export async function openSession({ graph, tokenRows }) {
  const session = await InferenceSession.create(typeof graph === 'string' ? await readFile(graph) : graph, {
    logSeverityLevel: 4,
    // Threads that spin while they wait would take the cores from the node.
    extra: { session: { intra_op: { allow_spinning: '0' } } },
  });
  return async (encoded) => {
    /** @type {[string, Tensor][]} */
    const feeds = Object.entries(encoded)
      .filter(([name]) => session.inputNames.includes(name))
      .map(([name, values]) => [name, new Tensor('int64', BigInt64Array.from(values, BigInt), [1, values.length])]);
    if (tokenRows) feeds.push(['token_rows', rowsOf(tokenRows, encoded.input_ids)]);
    const [output] = Object.values(await session.run(Object.fromEntries(feeds), session.outputNames.slice(0, 1)));
    if (!(output?.data instanceof Float32Array)) throw new Error('its output is not float32');
    return output.data;
  };
}
