/**
 * The user's own JSON inside a file: schemas, their defaults, arguments and lists of items. Every field and null is kept.
 * Where YAML cannot tell text from a number, the value's schema decides, and with none the doubtful value is refused.
 */
import { VALUE_LIMITS } from '../protocol/limits.js';
import type { Path } from '../values/data.js';
import { Misread } from '../values/json.js';
import { type Fields, isFields, Literal, MAX_DEPTH, TOO_DEEP, Truncated, textOf } from './data.js';

/** Such as the code 007 or the version 3.10, which would lose a digit as a number. */
const LOSES_DIGITS = /^[-+]?0[\dxo]|\.\d+0$|^\+|^\d{3,}e\d+$/i;

const SUBSCHEMA = ['items', 'additionalProperties', 'propertyNames', 'not'];
const SUBSCHEMA_LISTS = ['prefixItems', 'anyOf', 'oneOf', 'allOf'];
const SUBSCHEMA_MAPS = ['properties', '$defs', 'definitions'];
const TEXT_KEYWORDS = ['title', 'description', 'pattern', '$comment'];
const NAME_KEYWORDS = ['type', 'format', 'required'];
const VALUE_KEYWORDS = ['default', 'const'];
const VALUE_LIST_KEYWORDS = ['enum', 'examples'];

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A schema that may be malformed, with those that it combines. */
function branchesOf(schema: unknown): Fields[] {
  if (!isFields(schema)) return [];
  return [schema, ...[schema.anyOf, schema.oneOf, schema.allOf].flatMap(listIn).flatMap(branchesOf)];
}

/** The types that a schema names or shows. None means that it takes any. */
export function typesIn(schema: unknown): Set<unknown> {
  const typeOf = (value: unknown): string => (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
  const types = branchesOf(schema).flatMap((one) => {
    if (one.type !== undefined) return one.type;
    return ('const' in one ? [one.const] : listIn(one.enum)).map(typeOf);
  });
  return new Set(types.map((type) => (type === 'integer' ? 'number' : type)));
}

function schemaInside(schema: unknown, key: string | number): unknown {
  const inside = branchesOf(schema).map(({ prefixItems, items, properties, additionalProperties }) => {
    if (typeof key === 'number') return listIn(prefixItems)[key] ?? items;
    return isFields(properties) && Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
  });
  return inside.length > 1 ? { anyOf: inside } : inside[0];
}

function literalOf({ text, value, mayBeText }: Literal, schema: unknown, path: Path): unknown {
  if (value === null) return null;
  const types = typesIn(schema);
  const mayBeString = mayBeText && (types.size === 0 || types.has('string'));
  if (mayBeString && types.size > 0 && !types.has(typeof value)) return text;
  if (typeof value !== 'number') return value;
  const isExact = Number.isFinite(value) && (!/^[-+]?\d+$/.test(text) || BigInt(text) === BigInt(value));
  if (!isExact) throw new Misread(path, `${text.slice(0, 80)} cannot be kept exactly as a number. Put it in quotes`);
  if (!mayBeString || !LOSES_DIGITS.test(text)) return value;
  const remedy = `Put it in quotes to keep it as text, or write ${value}`;
  throw new Misread(path, `YAML reads ${text.slice(0, 80)} as the number ${value}. ${remedy}`);
}

function mapParts(written: unknown, path: Path, read: (part: unknown, path: Path) => unknown): unknown {
  if (path.length > MAX_DEPTH + VALUE_LIMITS.depth) throw new Misread(path.slice(0, 1), TOO_DEEP);
  if (Array.isArray(written)) return written.map((item, at) => read(item, [...path, at]));
  if (!isFields(written)) return dataOf(written, undefined, path);
  return Object.fromEntries(Object.entries(written).map(([key, part]) => [key, read(part, [...path, key])]));
}

/** `schema` only settles what the file leaves in doubt. Whether the value fits it is checked later. */
export function dataOf(written: unknown, schema: unknown, path: Path): unknown {
  if (written instanceof Truncated) {
    const value = dataOf(written.literal ?? written.text, schema, path);
    if (typeof value === 'string' || written.text === undefined) throw written.fault();
    return value;
  }
  if (written instanceof Literal) return literalOf(written, schema, path);
  if (!Array.isArray(written) && !isFields(written)) return written ?? null;
  return mapParts(written, path, (part, at) => dataOf(part, schemaInside(schema, at.at(-1) as string | number), at));
}

function keywordOf(written: unknown, path: Path): unknown {
  const keyword = String(path.at(-1));
  if (SUBSCHEMA.includes(keyword)) return schemaOf(written, path);
  if (SUBSCHEMA_LISTS.includes(keyword) || SUBSCHEMA_MAPS.includes(keyword)) return schemasOf(written, path);
  // So `type: [string, null]` names the type "null".
  if (NAME_KEYWORDS.includes(keyword) && Array.isArray(written)) return written.map(textOf);
  if (NAME_KEYWORDS.includes(keyword) && written instanceof Truncated) return written.text;
  return dataOf(written, { type: TEXT_KEYWORDS.includes(keyword) ? 'string' : 'number' }, path);
}

export function schemaOf(written: unknown, path: Path): unknown {
  if (!isFields(written)) return dataOf(written, undefined, path);
  const holdsValues = (key: unknown): boolean => [...VALUE_KEYWORDS, ...VALUE_LIST_KEYWORDS].includes(String(key));
  const schema = mapParts(written, path, (part, at) => (holdsValues(at.at(-1)) ? part : keywordOf(part, at))) as Fields;
  // Read last, by the keywords beside them. A default may be one of the values that `enum` lists.
  const { enum: _enum, const: _const, ...constraints } = schema;
  for (const key of VALUE_LIST_KEYWORDS.filter((one) => one in schema))
    schema[key] = dataOf(schema[key], { items: constraints }, [...path, key]);
  for (const key of VALUE_KEYWORDS.filter((one) => one in schema))
    schema[key] = dataOf(schema[key], { ...constraints, enum: schema.enum }, [...path, key]);
  return schema;
}

export const schemasOf = (written: unknown, path: Path): unknown => mapParts(written, path, schemaOf);
