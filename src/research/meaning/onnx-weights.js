/** Reads the weights in an ONNX file without copying them. The field numbers are those of onnx.proto. */
import { reader } from 'protons-runtime';

const MODEL_GRAPH = 7;
const GRAPH_INITIALIZER = 5;
const TENSOR = { floats: 4, name: 8, raw: 9 };
const LENGTH_DELIMITED = 2;

/**
 * The fields of a message that hold bytes, text, packed numbers or another message.
 * @param {Uint8Array} message
 * @returns {Generator<[number, Uint8Array]>}
 */
function* fieldsOf(message) {
  const from = reader(message);
  while (from.pos < from.len) {
    const tag = from.uint32();
    if ((tag & 7) === LENGTH_DELIMITED) yield [tag >>> 3, from.bytes()];
    else from.skipType(tag & 7);
  }
}

/**
 * Each tensor's bytes by its name, in the file's order.
 * @param {Uint8Array} file
 */
export function weightsIn(file) {
  /** @type {Map<string, Uint8Array>} */
  const weights = new Map();
  for (const [field, tensor] of fieldsOf(new Map(fieldsOf(file)).get(MODEL_GRAPH) ?? new Uint8Array())) {
    if (field !== GRAPH_INITIALIZER) continue;
    const parts = new Map(fieldsOf(tensor));
    const bytes = parts.get(TENSOR.raw) ?? parts.get(TENSOR.floats);
    if (bytes) weights.set(new TextDecoder().decode(parts.get(TENSOR.name)), bytes);
  }
  return weights;
}
