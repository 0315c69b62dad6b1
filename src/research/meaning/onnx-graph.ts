/** Writes an ONNX model. The field numbers are those of onnx.proto. */
import { type Writer, writer } from 'protons-runtime';

export const ELEMENT = { float32: 1, uint8: 2, int8: 3, int64: 7, float16: 10 } as const;
type Element = (typeof ELEMENT)[keyof typeof ELEMENT];
type Values = Float32Array | Uint8Array | Int8Array | BigInt64Array;
type Attributes = Readonly<Record<string, number | readonly number[]>>;

const IR_VERSION = 8;
const OPSET = 17;
const ATTRIBUTE = { float: 1, int: 2, ints: 7 } as const;

type Field = (out: Writer) => void;
const int =
  (field: number, value: number): Field =>
  (out) =>
    out.uint32(field << 3).int64(BigInt(value));
const float =
  (field: number, value: number): Field =>
  (out) =>
    out.uint32((field << 3) | 5).float(value);
const text =
  (field: number, value: string): Field =>
  (out) =>
    out.uint32((field << 3) | 2).string(value);
const bytes =
  (field: number, value: Uint8Array): Field =>
  (out) =>
    out.uint32((field << 3) | 2).bytes(value);
const message =
  (field: number, fields: readonly Field[]): Field =>
  (out) => {
    out.uint32((field << 3) | 2).fork();
    for (const write of fields) write(out);
    out.ldelim();
  };

function attributeOf([name, value]: [string, Attributes[string]]): Field {
  const typed = (type: number, ...fields: Field[]): Field => message(5, [text(1, name), int(20, type), ...fields]);
  if (typeof value !== 'number') return typed(ATTRIBUTE.ints, ...value.map((one) => int(8, one)));
  return Number.isInteger(value) ? typed(ATTRIBUTE.int, int(3, value)) : typed(ATTRIBUTE.float, float(2, value));
}

function elementOf(values: Values): Element {
  if (values instanceof Float32Array) return ELEMENT.float32;
  if (values instanceof Int8Array) return ELEMENT.int8;
  return values instanceof Uint8Array ? ELEMENT.uint8 : ELEMENT.int64;
}

function declared(field: number, name: string, element: Element, shape: readonly (number | string)[]): Field {
  const sizes = shape.map((size) => message(1, [typeof size === 'number' ? int(1, size) : text(2, size)]));
  return message(field, [text(1, name), message(2, [message(1, [int(1, element), message(2, sizes)])])]);
}

/** Each method adds a value to the graph and returns its name. */
export class OnnxGraph {
  readonly #fields: Field[] = [text(2, 'graph')];

  /** A size that is given as a name may differ from run to run. */
  input(name: string, element: Element, shape: readonly (number | string)[]): string {
    this.#fields.push(declared(11, name, element, shape));
    return name;
  }

  constant(values: Values, shape: readonly number[] = [values.length]): string {
    const name = `v${this.#fields.length}`;
    const raw = new Uint8Array(values.buffer, values.byteOffset, values.byteLength);
    const sizes = shape.map((size) => int(1, size));
    this.#fields.push(message(5, [...sizes, int(2, elementOf(values)), text(8, name), bytes(9, raw)]));
    return name;
  }

  float(value: number): string {
    return this.constant(Float32Array.of(value), []);
  }

  ints(values: readonly number[], shape?: readonly number[]): string {
    return this.constant(BigInt64Array.from(values, BigInt), shape);
  }

  op(type: string, inputs: readonly string[], attributes: Attributes = {}): string {
    const name = `v${this.#fields.length}`;
    const operands = inputs.map((input) => text(1, input));
    this.#fields.push(
      message(1, [...operands, text(2, name), text(4, type), ...Object.entries(attributes).map(attributeOf)]),
    );
    return name;
  }

  /** The model file, whose one output is the given tensor of floats. */
  encode(output: string, shape: readonly number[]): Uint8Array {
    const out = writer();
    const graph = message(7, [...this.#fields, declared(12, output, ELEMENT.float32, shape)]);
    for (const write of [int(1, IR_VERSION), graph, message(8, [int(2, OPSET)])]) write(out);
    return out.finish();
  }
}
