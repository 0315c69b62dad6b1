/**
 * What a schema says of a value's kind, items and fields. Where it is in doubt it says "anything", so that no sound
 * expression is refused. The schemas may never have been read, so nothing here trusts their form.
 */
import { VALUE_LIMITS } from '../protocol/limits.js';
import { fieldOf, isObject, type Json, type Kind, keysOf, kindOf } from './data.js';
import type { Meter } from './meter.js';
import type { ValueSchema } from './schema.js';
import { KIND_NAMES } from './words.js';

export const ANY: ValueSchema = Object.freeze({});

const MOST_ALTERNATIVES = 32;
const COST_PER_SCHEMA = 10;
const OWN_KEYWORDS = [
  'type',
  'enum',
  'const',
  'properties',
  'required',
  'additionalProperties',
  'items',
  'prefixItems',
];

const listIn = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);
const schemaIn = (value: Json | undefined): ValueSchema => (isObject(value) ? value : ANY);
const isKind = (name: Json): name is Kind => typeof name === 'string' && Object.hasOwn(KIND_NAMES, name);
const listedBy = (schema: ValueSchema): Json[] | undefined =>
  schema.const !== undefined ? [schema.const] : Array.isArray(schema.enum) ? schema.enum : undefined;

export class Inference {
  readonly #meter: Meter;

  constructor(meter: Meter) {
    this.#meter = meter;
  }

  /** The value fits at least one of these. */
  #alternatives(schema: ValueSchema, depth = 0): ValueSchema[] {
    this.#meter.spend(COST_PER_SCHEMA);
    if (depth > VALUE_LIMITS.depth || OWN_KEYWORDS.some((keyword) => keyword in schema)) return [schema];
    const all = listIn(schema.allOf);
    const parts = all.length === 1 ? all : listIn(schema.anyOf ?? schema.oneOf);
    return parts.length === 0 ? [schema] : parts.flatMap((part) => this.#alternatives(schemaIn(part), depth + 1));
  }

  #ownKinds(schema: ValueSchema): Kind[] | undefined {
    const named = schema.type === undefined ? listedBy(schema) : [schema.type].flat();
    this.#meter.spend(named?.length ?? 0);
    if (schema.type === undefined) return named?.map(kindOf);
    return named?.map((name) => (name === 'integer' ? 'number' : name)).filter(isKind);
  }

  #thatMayBe(kind: Kind, schema: ValueSchema): ValueSchema[] {
    return this.#alternatives(schema).filter((one) => this.#ownKinds(one)?.includes(kind) ?? true);
  }

  union(schemas: readonly ValueSchema[]): ValueSchema {
    const distinct = [...new Set(schemas)];
    if (distinct.length === 1) return distinct[0] as ValueSchema;
    const anyOf = [...new Set(distinct.flatMap((schema) => this.#alternatives(schema)))];
    return anyOf.length === 0 || anyOf.length > MOST_ALTERNATIVES || anyOf.includes(ANY) ? ANY : { anyOf };
  }

  /** Undefined if it may be of any kind. */
  kinds(schema: ValueSchema): Kind[] | undefined {
    const each = this.#alternatives(schema).map((one) => this.#ownKinds(one));
    return each.includes(undefined) ? undefined : [...new Set((each as Kind[][]).flat())];
  }

  mayBe(kind: Kind, schema: ValueSchema): boolean {
    return this.#thatMayBe(kind, schema).length > 0;
  }

  /** All the strings that it may be, if the schema lists them. */
  words(schema: ValueSchema): Json[] | undefined {
    const each = this.#thatMayBe('string', schema).map(listedBy);
    if (each.length === 0 || each.includes(undefined)) return undefined;
    for (const words of each) this.#meter.spend(words?.length ?? 0);
    return (each as Json[][]).flat();
  }

  /** Of any item, or of the one at a known position. */
  items(schema: ValueSchema, at?: number): ValueSchema {
    const each = this.#thatMayBe('array', schema).flatMap(({ prefixItems, items }) => {
      const first = listIn(prefixItems);
      this.#meter.spend(first.length);
      return at === undefined ? [...first, items] : [first[at] ?? items];
    });
    return this.union(each.filter((one) => one !== false).map(schemaIn));
  }

  /** Of the named field, or of any. Undefined if the schema allows no such field. */
  field(schema: ValueSchema, name?: string): ValueSchema | undefined {
    const each = this.#thatMayBe('object', schema).flatMap(({ properties, additionalProperties }) => {
      const declared = schemaIn(properties);
      if (name !== undefined) return [fieldOf(declared, name) ?? additionalProperties];
      return [...keysOf(declared, this.#meter).map((key) => declared[key]), additionalProperties];
    });
    const allowed = each.filter((one) => one !== false);
    return allowed.length === 0 ? undefined : this.union(allowed.map(schemaIn));
  }

  /** The names under `properties` and `required`, in any part of the schema that describes this same value. */
  fieldNames(schema: ValueSchema, depth = 0): string[] {
    const required = listIn(schema.required);
    this.#meter.spend(COST_PER_SCHEMA + required.length);
    const parts = depth > VALUE_LIMITS.depth ? [] : [schema.anyOf, schema.oneOf, schema.allOf].flatMap(listIn);
    const names = [
      ...keysOf(schemaIn(schema.properties), this.#meter),
      ...required.filter((name) => typeof name === 'string'),
      ...parts.flatMap((part) => this.fieldNames(schemaIn(part), depth + 1)),
    ];
    this.#meter.spend(names.length);
    return [...new Set(names)];
  }
}
