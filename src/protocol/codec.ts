import { hash } from 'node:crypto';
import * as cbor from '@ipld/dag-cbor';
import { encode as encodeCbor, encodeInto } from 'cborg';
import { z } from 'zod';
import { count } from '../counts.js';

export const PROTOCOL_VERSION = 1;

/** SHA-256, in lower-case hex. */
export type Hash = string;

export const hashSchema = z.string().regex(/^[0-9a-f]{64}$/);
export const bytesSchema = z.custom<Uint8Array>((value) => value instanceof Uint8Array);
export const countSchema = z.int().nonnegative();

export function hashOf(data: Uint8Array | string): Hash {
  count('hashes');
  return hash('sha256', data, 'hex');
}

/** Hashes a list of JSON values. The encoding is unambiguous, so different lists give different hashes. */
export function hashOfParts(...parts: unknown[]): Hash {
  return hashOf(JSON.stringify(parts));
}

// DAG-CBOR has no `undefined`, so an optional field that is unset is left out.
const ENCODING = { ...cbor.encodeOptions, ignoreUndefinedProperties: true };

/** V8 keeps an array up to this size on its heap. A longer one costs an allocation outside it, and work to collect. */
const ON_HEAP_BYTES = 64;

/** Short copies come from Node's pool of buffers, where many share one allocation. */
function copyOf(bytes: Uint8Array): Uint8Array {
  if (bytes.length <= ON_HEAP_BYTES) return new Uint8Array(bytes);
  const { buffer, byteOffset } = Buffer.allocUnsafe(bytes.length);
  const copy = new Uint8Array(buffer, byteOffset, bytes.length);
  copy.set(bytes);
  return copy;
}

const scratch = new Uint8Array(256 * 1024);

export function encode(value: unknown): Uint8Array {
  count('encodes');
  try {
    return copyOf(scratch.subarray(0, encodeInto(value, scratch, ENCODING).written));
  } catch {
    // The value did not fit in the scratch space. If it cannot be encoded at all, this throws that error.
    return encodeCbor(value, ENCODING);
  }
}

/** The decoder takes each byte string with `slice`. It must be a copy, or one small item would keep its whole frame. */
class DecoderInput extends Uint8Array<ArrayBufferLike> {
  override slice(start: number, end: number): Uint8Array<ArrayBuffer> {
    return copyOf(this.subarray(start, end)) as Uint8Array<ArrayBuffer>;
  }

  static readonly [Symbol.species] = Uint8Array;
}

/** Decodes without validation. Bytes that this node did not write itself go through `decode`. */
export function decodeTrusted<T>(bytes: Uint8Array): T {
  return cbor.decode<T>(new DecoderInput(bytes.buffer, bytes.byteOffset, bytes.length));
}

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** Compiles a schema to faster code, for hot paths. It is compiled on first use, to keep start-up short. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  if (!compiledSchemas.has(schema)) compiledSchemas.set(schema, z.compile(schema));
  return compiledSchemas.get(schema) as Schema;
}

/**
 * Validates an untrusted value. Zod's own `safeParse` throws on an object with a crafted `length`; this never throws.
 */
export function safeParse<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): { success: true; data: z.output<Schema> } | { success: false; data?: undefined } {
  try {
    return schema.safeParse(value);
  } catch {
    return { success: false };
  }
}

/** Decodes and validates untrusted CBOR. Returns undefined if it is malformed, and never throws. */
export function decode<T>(schema: z.ZodType<T>, bytes: Uint8Array): T | undefined {
  try {
    return compiled(schema).safeParse(decodeTrusted(bytes)).data;
  } catch {
    return undefined;
  }
}

const valueAt = (root: unknown, path: readonly PropertyKey[]): unknown =>
  path.reduce((value, key) => Object(value)[key], root);

function setAt(root: unknown, path: readonly PropertyKey[], value: unknown): void {
  Reflect.set(Object(valueAt(root, path.slice(0, -1))), path.at(-1) as PropertyKey, value);
}

/** Whether it could be an enum value: a plain word, which is safe to print and to look up in an object. */
const isWord = (value: unknown): boolean =>
  typeof value === 'string' && /^[a-z][a-z0-9_-]{0,63}$/.test(value) && !(value in Object.prototype);

/**
 * Parses a record that a later release may have written. Unknown fields are dropped, and unknown enum values are kept as
 * they are, whatever the type says. Record schemas reuse parts of the strict input schemas, which would reject both.
 */
export function parseRecord<T>(schema: z.ZodType<T>, record: unknown): z.ZodSafeParseResult<T> {
  const parsed = schema.safeParse(record);
  const issues = parsed.error?.issues ?? [];
  const fields = issues.filter((issue) => issue.code === 'unrecognized_keys');
  const values = issues
    .filter((issue) => issue.code === 'invalid_value')
    .filter(({ path, values: [known] }) => path.length > 0 && isWord(known) && isWord(valueAt(record, path)));
  if (fields.length + values.length === 0) return parsed;

  // The rest of the record is checked with a known value standing in for each unknown one.
  const known = structuredClone(record);
  for (const { path, keys } of fields)
    for (const key of keys) Reflect.deleteProperty(Object(valueAt(known, path)), key);
  for (const {
    path,
    values: [standIn],
  } of values)
    setAt(known, path, standIn);
  const reparsed = schema.safeParse(known);
  for (const { path } of values) setAt(reparsed.data, path, valueAt(record, path));
  return reparsed;
}

/** Parses and validates untrusted JSON. Returns undefined if it is malformed, and never throws. */
export function decodeJson<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return parseRecord(schema, JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
