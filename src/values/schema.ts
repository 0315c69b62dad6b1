/** JSON Schemas from plans, limited to the keywords that can be checked in bounded time. */
import type { z } from 'zod';
import { VALUE_LIMITS } from '../protocol/limits.js';
import { isObject } from './data.js';
import { type Fit, fitOf } from './fit.js';
import { type Json, type JsonObject, Misread, objectReadBy } from './json.js';
import { Meter } from './meter.js';
import { readSchema } from './read-schema.js';
import { pathText } from './words.js';

export type ValueSchema = JsonObject;

/** What it gives has no `$ref` or `$defs`, so it can be placed inside another schema. */
export const valueSchemaSchema: z.ZodType<ValueSchema, unknown> = objectReadBy((schema) =>
  readSchema(schema, new Meter(VALUE_LIMITS.schemaReadingCost)),
);

interface Compiled {
  /** A string says why the schema is refused. */
  readonly fit: Fit | string;
  readonly cost: number;
}

const compiled = new WeakMap<ValueSchema, Compiled>();

function compile(schema: ValueSchema): Compiled {
  const meter = new Meter(VALUE_LIMITS.schemaReadingCost);
  try {
    const read = readSchema(schema, meter);
    // Every pattern was paid for as it was read.
    return { fit: fitOf(read, new Meter(Number.POSITIVE_INFINITY)), cost: meter.spent };
  } catch (error) {
    if (!(error instanceof Misread)) throw error;
    return { fit: `${pathText('schema', error.path)}: ${error.message}`, cost: meter.spent };
  }
}

/**
 * Where and why a value does not fit, such as `output[2].id: is required`. `name` is the first word of that. Nothing fits
 * a schema that `valueSchemaSchema` refuses. Calls that share a `meter` share one limit.
 */
export function misfitOf(
  schema: ValueSchema,
  value: Json,
  name: string,
  meter = new Meter(VALUE_LIMITS.schemaFittingCost),
): string | undefined {
  if (!isObject(schema)) return `${name}: cannot be checked, as its schema is not an object`;
  const entry = compiled.get(schema) ?? compile(schema);
  compiled.set(schema, entry);
  const { fit, cost } = entry;
  if (typeof fit === 'string') return `${name}: cannot be checked, because of ${fit}`;
  return meter.run(
    () => {
      meter.spend(cost);
      const found = fit(value, meter);
      return found && `${pathText(name, found.keys.toReversed())}: ${found.reason()}`;
    },
    () => `${name}: takes too much work to check against its schema. Make it smaller, or the schema simpler.`,
  );
}
