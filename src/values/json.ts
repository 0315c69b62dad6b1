/** The data that plans carry: parameters, typed output and a signal's data. */
import { z } from 'zod';
import { VALUE_LIMITS } from '../protocol/limits.js';
import { isObject, isPlain, type Json, type JsonObject, keysOf, type Path, setField } from './data.js';
import { clip, OVER_LIMIT, show } from './words.js';

export type { Json, JsonObject };

/** What is wrong with a part of a value that a caller gave. */
export class Misread extends Error {
  readonly path: Path;

  constructor(path: Path, message: string) {
    super(message);
    this.path = [...path];
  }
}

/** A copy, so that what the caller changes later does not reach the node. */
function copyOf(root: unknown): Json {
  const path: (string | number)[] = [];
  const parents: object[] = [];
  // Each value takes two bytes or more. Counting them stops a small graph that unfolds into a huge tree.
  let valuesLeft = VALUE_LIMITS.bytes / 2;

  function copyAt(key: string | number, value: unknown): Json {
    path.push(key);
    const copied = copy(value);
    path.pop();
    return copied;
  }

  function copyParts(value: object): Json {
    if (Array.isArray(value)) {
      const items: Json[] = [];
      for (let at = 0; at < value.length; at++) items.push(copyAt(at, value[at]));
      return items;
    }
    if (!isPlain(value)) throw notJson(value);
    const fields: JsonObject = {};
    for (const key of Object.keys(value)) {
      const field: unknown = (value as Record<string, unknown>)[key];
      if (field !== undefined) setField(fields, key, copyAt(key, field));
    }
    return fields;
  }

  function notJson(value: unknown): Misread {
    const isWord = value === undefined || typeof value === 'number';
    const type = typeof value === 'object' ? (value?.constructor?.name ?? 'object') : typeof value;
    return new Misread(path, `must be JSON, which has no ${isWord ? value : clip(type)}`);
  }

  function copy(value: unknown): Json {
    if (valuesLeft-- === 0) throw new Misread([], OVER_LIMIT.large);
    if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
    // Adding zero turns -0 into the 0 that other members will read.
    if (typeof value === 'number' && Number.isFinite(value)) return value + 0;
    if (typeof value !== 'object') throw notJson(value);
    if (value instanceof Date) {
      if (Number.isNaN(value.getTime())) throw new Misread(path, 'is an invalid date');
      return value.toISOString();
    }
    if (parents.length === VALUE_LIMITS.depth) {
      const again = parents.findIndex((parent, at) => parents.indexOf(parent) < at);
      throw again < 0
        ? new Misread(path.slice(0, 1), OVER_LIMIT.deep)
        : new Misread(path.slice(0, again), 'contains itself');
    }
    parents.push(value);
    const copied = copyParts(value);
    parents.pop();
    return copied;
  }

  if (root === undefined) throw new Misread([], 'is required');
  return copy(root);
}

/** A zod schema for JSON that `read` accepts. It is no transform, which `z.toJSONSchema` could not describe. */
function jsonReadBy<T>(read: (value: Json) => T): z.ZodType<T, unknown> {
  return z.unknown().check((payload) => {
    try {
      payload.value = read(copyOf(payload.value));
    } catch (error) {
      if (!(error instanceof Misread)) throw error;
      payload.issues.push({ code: 'custom', input: payload.value, path: [...error.path], message: error.message });
    }
  }) as z.ZodType<T, unknown>;
}

/** `read` refuses an object by throwing a `Misread`. */
export function objectReadBy<T>(read: (object: JsonObject) => T): z.ZodType<T, unknown> {
  return jsonReadBy((value) => {
    if (!isObject(value)) throw new Misread([], `must be an object, not ${show(value)}`);
    return read(value);
  }).meta({ type: 'object' });
}

export const jsonSchema: z.ZodType<Json, unknown> = jsonReadBy((value) => value);

export const jsonObjectSchema: z.ZodType<JsonObject, unknown> = objectReadBy((object) => object);

function isWithinLimits(value: Json, levelsLeft: number): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  if (typeof value !== 'object' || value === null) return true;
  if (levelsLeft === 0) return false;
  if (Array.isArray(value)) return value.every((item) => isWithinLimits(item, levelsLeft - 1));
  return keysOf(value).every((key) => isWithinLimits(value[key] as Json, levelsLeft - 1));
}

/** Undefined if the text is not JSON, is nested too deeply, or has a number too large for a double. */
export function parseValue(text: string): Json | undefined {
  let value: Json;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  return isWithinLimits(value, VALUE_LIMITS.depth) ? value : undefined;
}
