/** Checks a JSON Schema's keywords, and replaces each `$ref` by its target, so that any part of it can stand alone. */
import { formatBytes, VALUE_LIMITS } from '../protocol/limits.js';
import { fieldOf, isObject, type Json, type JsonObject, type Kind, keysOf, type Path, sizeOf } from './data.js';
import { FORMATS } from './formats.js';
import { Misread } from './json.js';
import type { Meter } from './meter.js';
import { patternOf } from './pattern.js';
import { choices, KIND_NAMES, listOf, OVER_LIMIT, show, suggestion } from './words.js';

export type TypeName = Kind | 'integer';

/** A schema that has been read. */
export type Subschema = boolean | Keywords;

export interface Keywords {
  readonly type?: TypeName | TypeName[];
  readonly enum?: Json[];
  readonly const?: Json;
  readonly minimum?: number;
  readonly maximum?: number;
  readonly exclusiveMinimum?: number;
  readonly exclusiveMaximum?: number;
  readonly multipleOf?: number;
  readonly minLength?: number;
  readonly maxLength?: number;
  readonly pattern?: string;
  readonly format?: string;
  readonly items?: Subschema;
  readonly prefixItems?: Subschema[];
  readonly minItems?: number;
  readonly maxItems?: number;
  readonly uniqueItems?: boolean;
  readonly properties?: Record<string, Subschema>;
  readonly required?: string[];
  readonly additionalProperties?: Subschema;
  readonly propertyNames?: Subschema;
  readonly minProperties?: number;
  readonly maxProperties?: number;
  readonly anyOf?: Subschema[];
  readonly oneOf?: Subschema[];
  readonly allOf?: Subschema[];
  readonly not?: Subschema;
}

interface Place {
  readonly path: Path;
  readonly root: JsonObject;
  readonly meter: Meter;
  /** The schemas that this one is inside, counting those entered by a `$ref`. */
  readonly parents: readonly Json[];
}

/** Returns what to keep of a keyword's value. */
type Reader = (value: Json, place: Place) => Json | undefined;

const COST_PER_SCHEMA = 250;
const COST_PER_ENTRY = 5;
const TYPE_NAMES = Object.keys(KIND_NAMES);
const FOREIGN_TYPES = new Map(
  Object.entries({
    str: 'string',
    text: 'string',
    int: 'integer',
    float: 'number',
    bool: 'boolean',
    list: 'array',
    dict: 'object',
    map: 'object',
  }),
);

const inside = ({ path, root, meter, parents }: Place, ...keys: Path): Place => ({
  path: path.concat(keys),
  root,
  meter,
  parents,
});

const must =
  (what: string, holds: (value: Json) => boolean): Reader =>
  (value, { path, meter }) => {
    if (Array.isArray(value)) meter.spend(COST_PER_ENTRY * value.length);
    if (!holds(value)) throw new Misread(path, `must be ${what}, not ${show(value)}`);
    return value;
  };

const anything: Reader = (value) => value;
const text = must('a string', (value) => typeof value === 'string');
const flag = must('true or false', (value) => typeof value === 'boolean');
const number = must('a number', (value) => typeof value === 'number');
const count = must('a whole number from 0', (value) => Number.isInteger(value) && Number(value) >= 0);
const filledList = must('a list that is not empty', (value) => Array.isArray(value) && value.length > 0);
const object = must('an object', isObject);

const schemaList: Reader = (value, place) =>
  (filledList(value, place) as Json[]).map((one, at) => subschema(one, inside(place, at)));

function schemasByName(value: Json, place: Place): Json {
  const schemas = object(value, place) as JsonObject;
  return Object.fromEntries(
    keysOf(schemas).map((name) => [name, subschema(schemas[name] as Json, inside(place, name))]),
  );
}

function definitions(value: Json, place: Place): undefined {
  schemasByName(value, place);
}

function type(value: Json, place: Place): Json {
  for (const name of Array.isArray(value) ? (filledList(value, place) as Json[]) : [value]) {
    if (typeof name === 'string' && TYPE_NAMES.includes(name)) continue;
    // YAML reads a bare null as the value, where the name of the type was meant.
    if (name === null) throw new Misread(place.path, 'needs "null" in quotes');
    const word = typeof name === 'string' ? name : '';
    throw new Misread(place.path, `${show(name)} is no type.${choices(FOREIGN_TYPES.get(word) ?? word, TYPE_NAMES)}`);
  }
  return value;
}

function pattern(value: Json, place: Place): Json {
  const compiled = patternOf(text(value, place) as string, place.meter);
  if (typeof compiled === 'string') throw new Misread(place.path, `is refused: ${compiled}`);
  return value;
}

function format(value: Json, place: Place): Json {
  if (FORMATS.has(text(value, place) as string)) return value;
  throw new Misread(
    place.path,
    `${show(value)} cannot be checked. Use a pattern, or one of ${listOf([...FORMATS.keys()])}.`,
  );
}

const CONSTRAINTS: Record<keyof Keywords, Reader> = {
  type,
  enum: filledList,
  const: anything,
  minimum: number,
  maximum: number,
  exclusiveMinimum: number,
  exclusiveMaximum: number,
  multipleOf: must('a number above 0', (value) => typeof value === 'number' && value > 0),
  minLength: count,
  maxLength: count,
  pattern,
  format,
  items: subschema,
  prefixItems: schemaList,
  minItems: count,
  maxItems: count,
  uniqueItems: flag,
  properties: schemasByName,
  required: must(
    'a list of field names',
    (value) => Array.isArray(value) && value.every((name) => typeof name === 'string'),
  ),
  additionalProperties: subschema,
  propertyNames: subschema,
  minProperties: count,
  maxProperties: count,
  anyOf: schemaList,
  oneOf: schemaList,
  allOf: schemaList,
  not: subschema,
};

const READERS = new Map<string, Reader>(
  Object.entries({
    ...CONSTRAINTS,
    title: text,
    description: text,
    default: anything,
    examples: must('a list', Array.isArray),
    deprecated: flag,
    readOnly: flag,
    writeOnly: flag,
    $schema: text,
    $id: text,
    $comment: text,
    $defs: definitions,
    definitions,
    $ref: (value, place) => void text(value, place),
    // Pydantic writes it beside a `oneOf` that says the same, and it points into `$defs`, which is not kept.
    discriminator: (value, place) => void object(value, place),
  } satisfies Record<string, Reader>),
);

function unknownKeyword(keyword: string, value: Json): string {
  const near = suggestion(keyword, [...READERS.keys()]);
  if (keyword === 'nullable') return 'is not supported. Add "null" to a list of types.';
  const isField = isObject(value) ? 'type' in value : typeof value === 'string' && TYPE_NAMES.includes(value);
  return `is not a supported schema keyword.${near || (isField ? ' Fields go under "properties".' : '')}`;
}

function targetOf(ref: string, place: Place): Json {
  const { path } = inside(place, '$ref');
  if (ref !== '#' && !ref.startsWith('#/'))
    throw new Misread(path, 'must point into this schema, as "#/$defs/Name" does');
  place.meter.spend(COST_PER_SCHEMA + ref.length);
  const keys = ref
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  let target: Json = place.root;
  for (const key of keys) {
    const parent = (typeof target === 'object' && target !== null ? target : {}) as JsonObject;
    const child = fieldOf(parent, key);
    if (child === undefined) throw new Misread(path, `finds no ${show(key)}.${suggestion(key, keysOf(parent))}`);
    target = child;
  }
  if (place.parents.includes(target)) throw new Misread(path, 'is recursive, which is not supported');
  return subschema(target, { ...place, path: keys });
}

function withTarget(own: JsonObject, target: Json): JsonObject {
  const onlyAnnotates = Object.keys(own).every((keyword) => !Object.hasOwn(CONSTRAINTS, keyword));
  if (onlyAnnotates && isObject(target)) return { ...target, ...own };
  return { ...own, allOf: [target, ...((own.allOf as Json[] | undefined) ?? [])] };
}

function checkRequired({ required = [], properties = {}, additionalProperties }: Keywords, place: Place): void {
  const at = additionalProperties === false ? required.findIndex((name) => !Object.hasOwn(properties, name)) : -1;
  const name = required[at];
  if (name === undefined) return;
  const message = `${show(name)} is not among the properties, so nothing can fit.`;
  throw new Misread(inside(place, 'required', at).path, message + suggestion(name, Object.keys(properties)));
}

function subschema(schema: Json, outer: Place): Json {
  outer.meter.spend(COST_PER_SCHEMA);
  if (typeof schema === 'boolean') return schema;
  if (!isObject(schema))
    throw new Misread(outer.path, `must be a schema, such as {"type": "string"}, not ${show(schema)}`);
  if (outer.parents.length >= VALUE_LIMITS.depth) throw new Misread([], OVER_LIMIT.deep);
  const place = { path: outer.path, root: outer.root, meter: outer.meter, parents: [...outer.parents, schema] };
  const read: JsonObject = {};
  for (const keyword of keysOf(schema, place.meter)) {
    const value = schema[keyword] as Json;
    const reader = READERS.get(keyword);
    if (!reader) throw new Misread([...place.path, keyword], unknownKeyword(keyword, value));
    place.meter.spend(2 * COST_PER_ENTRY);
    const kept = reader(value, inside(place, keyword));
    if (kept !== undefined) read[keyword] = kept;
  }
  checkRequired(read, place);
  return typeof schema.$ref === 'string' ? withTarget(read, targetOf(schema.$ref, place)) : read;
}

function checkedSize(schema: Json): number {
  const size = sizeOf(schema, VALUE_LIMITS.schemaBytes);
  if (size === 'deep') throw new Misread([], OVER_LIMIT.deep);
  if (size === 'large') throw new Misread([], `is larger than ${formatBytes(VALUE_LIMITS.schemaBytes)}`);
  return size;
}

/** Throws a `Misread`. Reading what it returns gives the same again. */
export function readSchema(root: JsonObject, meter: Meter): JsonObject {
  function read(): JsonObject {
    checkedSize(root);
    const schema = subschema(root, { path: [], root, meter, parents: [] }) as JsonObject;
    meter.spendOnText(checkedSize(schema));
    return schema;
  }
  return meter.run(read, () => {
    throw new Misread([], 'has too many parts or patterns');
  });
}
