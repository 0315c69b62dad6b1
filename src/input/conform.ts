/**
 * Turns what a person or a model wrote into the types that a schema expects. It validates nothing: a value that it
 * cannot convert is passed on as it is, for the schema to refuse by name.
 */
import type { z } from 'zod';
import { DURATION_FORMS, parseDuration } from '../duration.js';
import { SocietyError } from '../errors.js';
import { faultIn } from '../operations/parse.js';
import { LIMITS } from '../protocol/limits.js';
import type { Path } from '../values/data.js';
import { Misread } from '../values/json.js';
import { type Fields, isFields, Literal, MAX_DEPTH, TOO_DEEP, Truncated, textOf } from './data.js';
import { parseJson } from './json.js';
import { type Shape, shapeOf } from './shape.js';
import { dataOf, schemaOf, schemasOf } from './user-data.js';

export type { Shape };

export const SWITCHES = new Map([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
]);
const MILLISECONDS_FIELD = /(_ms|Ms|^sleep)$/;
const JSON_LIST = /^\s*\[(\s*["[{]|.*\]\s*$)/s;

const typesOf = ({ type = [], anyOf }: Shape): string[] => anyOf?.flatMap(typesOf) ?? [type].flat();
const fieldOf = ({ properties = {} }: Shape, key: string): Shape | undefined =>
  Object.hasOwn(properties, key) ? properties[key] : undefined;
const lettersOf = (word: unknown): string =>
  String(word)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '');

/** For a shape that also allows null or one fixed word, neither of which needs converting. */
function mainShapeOf(shape: Shape): Shape {
  const [main, another] = shape.anyOf?.filter((one) => !('const' in one) && one.type !== 'null') ?? [];
  return main && !another ? main : shape;
}

export const isDurationField = (name: unknown): boolean => MILLISECONDS_FIELD.test(String(name));

function numberOf(text: string, path: Path): unknown {
  if (/\d/.test(text) && Number.isFinite(Number(text))) return Number(text);
  if (!isDurationField(path.at(-1))) return text;
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  throw new Misread(path, `${JSON.stringify(text.slice(0, 80))} is neither milliseconds nor a time ${DURATION_FORMS}`);
}

function jsonIn(text: string, path: Path): unknown {
  try {
    return parseJson({ text });
  } catch (error) {
    throw error instanceof SocietyError ? new Misread(path, error.message) : error;
  }
}

/** Splits a list of names at commas, but leaves a sentence whole. */
function listOf(text: string, item: Shape, path: Path): unknown {
  if (JSON_LIST.test(text)) return jsonIn(text, path);
  const isSentence = item.type === 'object' || (item.maxLength ?? 0) > LIMITS.nameChars;
  return isSentence ? [text] : text.split(',').map((name) => name.trim());
}

/** Text may stand for itself where an object is expected, as a card's content does, and may even be JSON. */
function objectOf(text: string, shape: Shape): unknown {
  try {
    const parsed = text.trimStart().startsWith('{') ? parseJson({ text }) : undefined;
    return isFields(parsed) && (Object.keys(parsed).length === 0 || hasFieldOf(parsed, shape)) ? parsed : text;
  } catch {
    return text;
  }
}

function hasFieldOf(fields: Fields, shape: Shape): boolean {
  return Object.keys(fields).some((key) => fieldOf(shape, key));
}

function fromText(text: string, shape: Shape, path: Path): unknown {
  if (shape.enum) return shape.enum.find((word) => lettersOf(word) === lettersOf(text)) ?? text;
  const types = typesOf(shape);
  const takesNumber = types.includes('number') || types.includes('integer');
  if (types.includes('string') && !(takesNumber && isDurationField(path.at(-1)))) return text;
  if (takesNumber) return numberOf(text, path);
  if (types.includes('boolean')) return SWITCHES.get(text.trim().toLowerCase()) ?? text;
  if (types.includes('array')) return listOf(text, shape.items ?? {}, path);
  return types.includes('object') ? objectOf(text, shape) : text;
}

/** Whether the schema accepts any text, and so could not detect that YAML dropped part of it. */
function takesAnyText(shape: Shape): boolean {
  return shape.items
    ? shape.items.type === 'object' || takesAnyText(shape.items)
    : !shape.enum && typesOf(shape).includes('string');
}

/** Schemas and values are the user's own, so no field is dropped from them and no text becomes a number or a list. */
function conformData(written: unknown, { holds, type }: Shape, path: Path, schema?: unknown): unknown {
  const isJsonText = type === 'object' && typeof written === 'string' && written.trimStart().startsWith('{');
  const given = isJsonText ? jsonIn(written, path) : written;
  if (holds === 'data') return dataOf(given, schema, path);
  return holds === 'schema' ? schemaOf(given, path) : schemasOf(given, path);
}

function conformField(fields: Fields, key: string, shape: Shape, path: Path): unknown {
  const written = fields[key];
  const known = fieldOf(shape, key) ?? (shape.additionalProperties || {});
  if (!known.holds) return conformAt(written, known, [...path, key]);
  if (textOf(written) === undefined) return undefined;
  const hasSchemas = key === 'args' && fieldOf(shape, 'params');
  const properties = hasSchemas && conformField(fields, 'params', shape, path);
  return conformData(written, known, [...path, key], { properties });
}

function conformFields(fields: Fields, shape: Shape, path: Path): Fields {
  const entries = Object.keys(fields).flatMap((key) => {
    // As in Compose files, these fields only hold YAML anchors. In a map, they are names that the user chose.
    if (key.startsWith('x-') && !shape.additionalProperties) return [];
    const value = conformField(fields, key, shape, path);
    // An unknown field is kept even with no value, so that the schema refuses it.
    if (!fieldOf(shape, key)) return [[key, value]];
    return value === undefined || value === null ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}

function conformAt(written: unknown, declared: Shape, path: Path): unknown {
  const shape = mainShapeOf(declared);
  if (path.length > MAX_DEPTH) throw new Misread(path.slice(0, 1), TOO_DEEP);
  if (shape.holds) return conformData(written, shape, path);
  if (written instanceof Truncated) {
    const isBareItem = shape.type === 'object' && typeof path.at(-1) === 'number';
    if (isBareItem || (takesAnyText(shape) && !isDurationField(path.at(-1)))) throw written.fault();
  }
  if (written instanceof Truncated || written instanceof Literal) return conformAt(written.text, shape, path);
  const value = typeof written === 'string' ? fromText(written, shape, path) : written;
  const items = shape.items ?? shape.anyOf?.find((one) => one.items)?.items ?? {};
  if (Array.isArray(value)) return value.map((item, at) => conformAt(item, items, [...path, at]));
  if (isFields(value) && !hasFieldOf(value, items)) return conformFields(value, shape, path);
  if (value === undefined || value === null) return value;
  if (shape.type === 'array') return [conformAt(value, items, [...path, 0])];
  // Some MCP clients send text that looks like a number as one.
  return shape.type === 'string' ? String(value) : value;
}

/** `schema` is the user's JSON Schema, for a document that is the user's own data as a whole. */
export function conformTo(shape: Shape, written: unknown, schema?: unknown): unknown {
  try {
    return shape.holds ? conformData(written, shape, [], schema) : conformAt(written, shape, []);
  } catch (error) {
    throw error instanceof Misread ? faultIn(written, error.path, error.message, textOf) : error;
  }
}

export function conform(schema: z.ZodType, written: unknown): unknown {
  return conformTo(shapeOf(schema), written);
}
