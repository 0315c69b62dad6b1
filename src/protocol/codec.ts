import { hash } from 'node:crypto';
import * as cbor from '@ipld/dag-cbor';
import { encode as encodeCbor } from 'cborg';
import { z } from 'zod';

export const PROTOCOL_VERSION = 1;

/** SHA-256, in lower-case hex. */
export type Hash = string;

export const hashSchema = z.string().regex(/^[0-9a-f]{64}$/);
export const bytesSchema = z.custom<Uint8Array>((value) => value instanceof Uint8Array);
export const countSchema = z.int().nonnegative();

export function hashOf(data: Uint8Array | string): Hash {
  return hash('sha256', data, 'hex');
}

/** The hash of a list of JSON values, which no other list shares. */
export function hashOfParts(...parts: unknown[]): Hash {
  return hashOf(JSON.stringify(parts));
}

// DAG-CBOR has no `undefined`, so an optional field that is unset is left out.
const ENCODING = { ...cbor.encodeOptions, ignoreUndefinedProperties: true };

export function encode(value: unknown): Uint8Array {
  return encodeCbor(value, ENCODING);
}

/** For bytes that this node wrote itself. */
export function decodeTrusted<T>(bytes: Uint8Array): T {
  return cbor.decode<T>(bytes);
}

const compiledSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** The same schema as generated code, for what is parsed at every step. It is made on first use, to spare start-up. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  if (!compiledSchemas.has(schema)) compiledSchemas.set(schema, z.compile(schema));
  return compiledSchemas.get(schema) as Schema;
}

/** For a value from anyone else. Zod's own `safeParse` throws on an object with a crafted `length`, and this never does. */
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

/** For bytes from anyone else. Never throws. */
export function decode<T>(schema: z.ZodType<T>, bytes: Uint8Array): T | undefined {
  try {
    return compiled(schema).safeParse(cbor.decode(bytes)).data;
  } catch {
    return undefined;
  }
}

/**
 * Reads a record that a later release may have written. Records share parts with inputs, whose schemas refuse a field
 * that they do not know, and here such a field is only dropped.
 */
export function parseRecord<T>(schema: z.ZodType<T>, record: unknown): z.ZodSafeParseResult<T> {
  const parsed = schema.safeParse(record);
  const unknown = parsed.error?.issues.filter((issue) => issue.code === 'unrecognized_keys') ?? [];
  if (unknown.length === 0) return parsed;
  const known = structuredClone(record);
  for (const { path, keys } of unknown) {
    const holder = path.reduce((value, key) => Object(value)[key], known);
    for (const key of keys) Reflect.deleteProperty(Object(holder), key);
  }
  return schema.safeParse(known);
}

/** For JSON from anyone else. Never throws. */
export function decodeJson<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return parseRecord(schema, JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}
