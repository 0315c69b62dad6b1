/**
 * Turns what a person or a model wrote into the types that a schema expects. It validates nothing: a value that it
 * cannot convert is passed on as it is, for the schema to refuse by name.
 */
import { z } from 'zod';
import { DURATION_FORMS, parseDuration } from '../duration.js';
import { SocietyError } from '../errors.js';
import { LIMITS } from '../protocol/limits.js';
import { type Fields, isFields, MAX_DEPTH, TOO_DEEP, Truncated } from './data.js';
import { parseJson } from './json.js';

/** The part of JSON Schema that says what type a value has. */
export interface Shape {
  readonly type?: string | readonly string[];
  readonly enum?: readonly unknown[];
  readonly maxLength?: number;
  readonly anyOf?: readonly Shape[];
  readonly items?: Shape;
  readonly properties?: Readonly<Record<string, Shape>>;
}

type Path = readonly (string | number)[];

const SWITCHES = new Map([
  ...['true', 'yes', 'on'].map((word) => [word, true] as const),
  ...['false', 'no', 'off'].map((word) => [word, false] as const),
]);
const MILLISECONDS_FIELD = /(_ms|Ms)$/;
const JSON_LIST = /^\s*\[(\s*["[{]|.*\]\s*$)/s;

const typesOf = ({ type = [], anyOf }: Shape): string[] => anyOf?.flatMap(typesOf) ?? [type].flat();
const fieldOf = ({ properties = {} }: Shape, key: string): Shape | undefined =>
  Object.hasOwn(properties, key) ? properties[key] : undefined;
const lettersOf = (word: unknown): string =>
  String(word)
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\s_-]/g, '');

function fault(path: Path, message: string): SocietyError {
  return new SocietyError(path[0] === 'steps' ? 'invalid_plan' : 'invalid_input', `${path.join('.')}: ${message}`);
}

function numberOf(text: string, path: Path): unknown {
  if (/\d/.test(text) && Number.isFinite(Number(text))) return Number(text);
  if (!MILLISECONDS_FIELD.test(String(path.at(-1)))) return text;
  const ms = parseDuration(text);
  if (ms !== undefined) return ms;
  throw fault(path, `${JSON.stringify(text.slice(0, 80))} is neither milliseconds nor a time ${DURATION_FORMS}.`);
}

/** Splits a list of names at commas, but leaves a sentence whole. */
function listOf(text: string, item: Shape, path: Path): unknown {
  if (JSON_LIST.test(text)) {
    try {
      return parseJson({ text });
    } catch (error) {
      throw error instanceof SocietyError ? fault(path, error.message) : error;
    }
  }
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
  if (types.includes('string')) return text;
  if (types.includes('number') || types.includes('integer')) return numberOf(text, path);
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

function conformFields(fields: Fields, shape: Shape, path: Path): Fields {
  const entries = Object.entries(fields).flatMap(([key, written]) => {
    // As in Compose files, these fields only hold YAML anchors.
    if (key.startsWith('x-')) return [];
    const known = fieldOf(shape, key);
    const value = conformAt(written, known ?? {}, [...path, key]);
    // An unknown field is kept even with no value, so that the schema refuses it.
    if (!known) return [[key, value]];
    return value === undefined || value === null ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}

function conformAt(written: unknown, shape: Shape, path: Path): unknown {
  if (path.length > MAX_DEPTH) throw fault(path.slice(0, 1), `${TOO_DEEP}.`);
  if (written instanceof Truncated) {
    const isBareItem = shape.type === 'object' && typeof path.at(-1) === 'number';
    if (isBareItem || takesAnyText(shape)) throw written.fault();
    return conformAt(written.text, shape, path);
  }
  const value = typeof written === 'string' ? fromText(written, shape, path) : written;
  const { items = {} } = shape;
  if (Array.isArray(value)) return value.map((item, at) => conformAt(item, items, [...path, at]));
  if (isFields(value) && !hasFieldOf(value, items)) return conformFields(value, shape, path);
  if (value === undefined || value === null) return value;
  if (shape.type === 'array') return [conformAt(value, items, [...path, 0])];
  // Some MCP clients send text that looks like a number as one.
  return shape.type === 'string' ? String(value) : value;
}

export function conformTo(shape: Shape, written: unknown): unknown {
  return conformAt(written, shape, []);
}

const shapes = new WeakMap<z.ZodType, Shape>();

export function conform(schema: z.ZodType, written: unknown): unknown {
  const shape = shapes.get(schema) ?? (z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }) as Shape);
  shapes.set(schema, shape);
  return conformTo(shape, written);
}
