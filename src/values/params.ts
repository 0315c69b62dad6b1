/** A plan's parameters, and the values given for them. */
import type { z } from 'zod';
import { keywords } from '../protocol/keywords.js';
import { LIMITS, VALUE_LIMITS } from '../protocol/limits.js';
import { fieldOf, isObject, keysOf, setField, sizeOf } from './data.js';
import { type Json, type JsonObject, Misread, objectReadBy } from './json.js';
import { Meter } from './meter.js';
import { readSchema } from './read-schema.js';
import { misfitOf, type ValueSchema } from './schema.js';
import { choices, IDENTIFIER, OVER_LIMIT, pathText, show } from './words.js';

export type Params = Record<string, ValueSchema>;

/** CEL reads the first four as something else, even after a dot. */
const RESERVED = ['in', 'true', 'false', 'null', '__proto__'];
const TOO_MANY = `has more than ${VALUE_LIMITS.params} parameters`;

function readParam(name: string, written: Json, reading: Meter, fitting: Meter): ValueSchema {
  if (!IDENTIFIER.test(name) || name.length > LIMITS.nameChars) {
    throw new Misread([], `must be named with up to ${LIMITS.nameChars} letters, digits and "_", and no digit first`);
  }
  if (RESERVED.includes(name)) throw new Misread([], 'is a reserved word, and cannot name a parameter');
  if (!isObject(written)) throw new Misread([], `must be a schema, such as {"type": "string"}, not ${show(written)}`);
  const schema = readSchema(written, reading);
  const misfit = schema.default === undefined ? undefined : misfitOf(schema, schema.default, 'default', fitting);
  if (misfit) throw new Misread(['default'], misfit.replace(/^default: /, ''));
  return schema;
}

/** All the parameters together have the limits of one schema. */
export const paramsSchema: z.ZodType<Params, unknown> = objectReadBy((written) => {
  const names = keysOf(written);
  if (names.length > VALUE_LIMITS.params) throw new Misread([], TOO_MANY);
  const reading = new Meter(VALUE_LIMITS.schemaReadingCost);
  const fitting = new Meter(VALUE_LIMITS.schemaFittingCost);
  const params: Params = {};
  for (const name of names) {
    try {
      params[name] = readParam(name, written[name] as Json, reading, fitting);
    } catch (error) {
      throw error instanceof Misread ? new Misread([name, ...error.path], error.message) : error;
    }
  }
  return params;
}).register(keywords, {
  maxProperties: VALUE_LIMITS.params,
  propertyNames: { pattern: IDENTIFIER.source, maxLength: LIMITS.nameChars },
  additionalProperties: { type: 'object' },
});

/** A value for every parameter, with defaults filled in. A name that is missing or unknown, or a misfit, is a fault. */
export function bindParams(params: Params, args: JsonObject): { values: JsonObject } | { fault: string } {
  const names = keysOf(params);
  if (names.length > VALUE_LIMITS.params) return { fault: `params: ${TOO_MANY}` };
  const unknown = keysOf(args).find((name) => !Object.hasOwn(params, name));
  if (unknown !== undefined) {
    const known = choices(unknown, names) || ' The plan has none.';
    return { fault: `${pathText('params', [unknown])}: is not a parameter.${known}` };
  }

  const values: JsonObject = {};
  for (const name of names) {
    const given = fieldOf(args, name);
    const value = given === undefined ? params[name]?.default : given;
    if (value === undefined) return { fault: `${pathText('params', [name])}: is required` };
    setField(values, name, value);
  }
  const size = sizeOf(values);
  if (typeof size === 'string') return { fault: `params: ${OVER_LIMIT[size]}` };

  const meter = new Meter(VALUE_LIMITS.schemaFittingCost);
  for (const name of names) {
    const fault = misfitOf(params[name] as ValueSchema, values[name] as Json, pathText('params', [name]), meter);
    if (fault) return { fault };
  }
  return { values };
}
