/**
 * DeBERTa-v3 for sequence classification (He, Gao and Chen, 2021), as an ONNX graph. The model is published only as
 * weights, so the graph is built from them when it is loaded, with its matrices in 8 bits.
 */
import { ELEMENT, OnnxGraph } from './onnx-graph.js';
import type { Tensor, Tensors } from './safetensors.js';

export const WIDTH = 768;
export const TOKEN_TABLE = 'deberta.embeddings.word_embeddings.weight';
const LAYERS = 12;
const HEADS = 12;
const HEAD_WIDTH = WIDTH / HEADS;
const LABELS = 3;
const EPSILON = 1e-7;
const BUCKETS = 256;
const FARTHEST = 511;
const INT8_MAX = 127;

/** The row of the position table for the distance between two tokens. Long distances share rows. */
function rowOf(distance: number): number {
  const [far, exact] = [Math.abs(distance), BUCKETS / 2];
  const bucket =
    far <= exact ? far : exact + Math.ceil((Math.log(far / exact) / Math.log(FARTHEST / exact)) * (exact - 1));
  return BUCKETS + Math.sign(distance) * bucket;
}

/** Transposed for multiplying, with a scale for each output. */
function quantized({ shape: [outputs = 0, inputs = 0], values }: Tensor) {
  const weights = new Int8Array(values.length);
  const scales = new Float32Array(outputs);
  for (let output = 0; output < outputs; output++) {
    const row = values.subarray(output * inputs, (output + 1) * inputs);
    let largest = EPSILON;
    for (let at = 0; at < inputs; at++) largest = Math.max(largest, Math.abs(row[at] as number));
    const scale = largest / INT8_MAX;
    for (let at = 0; at < inputs; at++) weights[at * outputs + output] = Math.floor((row[at] as number) / scale + 0.5);
    scales[output] = scale;
  }
  return { weights, scales, shape: [inputs, outputs] };
}

class Builder extends OnnxGraph {
  constructor(private readonly tensors: Tensors) {
    super();
  }

  async tensor(name: string): Promise<string> {
    const { values, shape } = await this.tensors.read(name);
    return this.constant(values, shape);
  }

  async norm(name: string, x: string): Promise<string> {
    const [weight, bias] = [await this.tensor(`${name}.LayerNorm.weight`), await this.tensor(`${name}.LayerNorm.bias`)];
    return this.op('LayerNormalization', [x, weight, bias], { epsilon: EPSILON });
  }

  async exactLinear(name: string, x: string): Promise<string> {
    return this.op('Gemm', [x, await this.tensor(`${name}.weight`), await this.tensor(`${name}.bias`)], { transB: 1 });
  }

  /** Each token has a scale of its own. A few have huge activations, and one scale for all would flatten the rest. */
  async linear(name: string): Promise<(x: string) => string> {
    const { weights, scales, shape } = quantized(await this.tensors.read(`${name}.weight`));
    const [matrix, scale] = [this.constant(weights, shape), this.constant(scales)];
    const bias = await this.tensor(`${name}.bias`);
    const zero = this.constant(Uint8Array.of(INT8_MAX + 1), []);
    return (x) => {
      const largest = this.op('ReduceMax', [this.op('Abs', [x])], { axes: [1] });
      const step = this.op('Div', [largest, this.float(INT8_MAX)]);
      const rounded = this.op('QuantizeLinear', [this.op('Div', [x, step]), this.float(1), zero]);
      const product = this.op('Cast', [this.op('MatMulInteger', [rounded, matrix, zero])], { to: ELEMENT.float32 });
      return this.op('Add', [this.op('Mul', [this.op('Mul', [product, scale]), step]), bias]);
    };
  }

  gelu(x: string): string {
    const erf = this.op('Erf', [this.op('Div', [x, this.float(Math.SQRT2)])]);
    return this.op('Mul', [this.op('Mul', [x, this.op('Add', [erf, this.float(1)])]), this.float(0.5)]);
  }

  /** From [tokens, width] to [heads, tokens, head width]. */
  heads(x: string): string {
    return this.op('Transpose', [this.op('Reshape', [x, this.ints([-1, HEADS, HEAD_WIDTH])])], { perm: [1, 0, 2] });
  }

  /** For each head, every row of `a` times every row of `b`. */
  dots(a: string, b: string): string {
    return this.op('MatMul', [a, this.op('Transpose', [b], { perm: [0, 2, 1] })]);
  }
}

interface Positions {
  readonly table: string;
  /** The rows of the table for the distances in this input, from the most negative up. */
  readonly rows: string;
  /** For each head and each two tokens, which of those rows holds their distance. */
  readonly places: string;
}

async function positionsOf(g: Builder, tokens: string, maxTokens: number): Promise<Positions> {
  const [zero, one] = [g.ints([0], []), g.ints([1], [])];
  const count = g.op('Gather', [g.op('Shape', [tokens]), zero]);
  const last = g.op('Sub', [count, one]);
  const distances = g.op('Range', [g.op('Neg', [last]), count, one]);
  const rowsByDistance = g.ints(Array.from({ length: 2 * maxTokens }, (_, at) => rowOf(at - maxTokens)));
  const order = g.op('Range', [zero, count, one]);
  const apart = g.op('Sub', [g.op('Unsqueeze', [order, g.ints([1])]), order]);
  return {
    table: await g.norm('deberta.encoder', await g.tensor('deberta.encoder.rel_embeddings.weight')),
    rows: g.op('Gather', [rowsByDistance, g.op('Add', [distances, g.ints([maxTokens], [])])]),
    places: g.op('Expand', [g.op('Add', [apart, last]), g.ints([HEADS, 1, 1])]),
  };
}

/** Scores content against content, content against position, and position against content. */
async function attention(g: Builder, name: string, x: string, { table, rows, places }: Positions): Promise<string> {
  const [query, key] = [await g.linear(`${name}.query_proj`), await g.linear(`${name}.key_proj`)];
  const value = await g.linear(`${name}.value_proj`);
  const [queries, keys] = [g.heads(query(x)), g.heads(key(x))];
  // The whole table is projected before its rows are picked, so that the runtime does it once, as a constant.
  const byDistance = (project: typeof query): string => g.op('Gather', [g.heads(project(table)), rows], { axis: 1 });
  const toPosition = g.op('GatherElements', [g.dots(queries, byDistance(key)), places], { axis: 2 });
  const fromPosition = g.op('GatherElements', [g.dots(byDistance(query), keys), places], { axis: 1 });
  const scores = g.op('Sum', [g.dots(queries, keys), toPosition, fromPosition]);
  const shares = g.op('Softmax', [g.op('Div', [scores, g.float(Math.sqrt(3 * HEAD_WIDTH))])]);
  const mixed = g.op('Transpose', [g.op('MatMul', [shares, g.heads(value(x))])], { perm: [1, 0, 2] });
  return g.op('Reshape', [mixed, g.ints([-1, WIDTH])]);
}

async function layer(g: Builder, name: string, x: string, positions: Positions): Promise<string> {
  const addTo = async (input: string, part: string, change: string): Promise<string> =>
    g.norm(`${name}.${part}`, g.op('Add', [input, (await g.linear(`${name}.${part}.dense`))(change)]));
  const attended = await addTo(x, 'attention.output', await attention(g, `${name}.attention.self`, x, positions));
  return addTo(attended, 'output', g.gelu((await g.linear(`${name}.intermediate.dense`))(attended)));
}

/** The graph takes `token_rows`, each token's row of `TOKEN_TABLE`, and gives a logit for each label. */
export async function debertaGraph(tensors: Tensors, maxTokens: number): Promise<Uint8Array> {
  const g = new Builder(tensors);
  const tokens = g.op('Cast', [g.input('token_rows', ELEMENT.float16, ['tokens', WIDTH])], { to: ELEMENT.float32 });
  const positions = await positionsOf(g, tokens, maxTokens);
  let x = await g.norm('deberta.embeddings', tokens);
  for (let at = 0; at < LAYERS; at++) x = await layer(g, `deberta.encoder.layer.${at}`, x, positions);
  const pooled = g.gelu(await g.exactLinear('pooler.dense', g.op('Gather', [x, g.ints([0])])));
  return g.encode(await g.exactLinear('classifier', pooled), [1, LABELS]);
}
