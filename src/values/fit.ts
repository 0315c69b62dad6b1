/** Turns a schema that has been read into a function that finds the first place where a value does not fit. */
import { areEqual, fieldOf, isObject, type Json, type JsonObject, keysOf, lengthOf, sortedKeysOf } from './data.js';
import { FORMATS } from './formats.js';
import type { Meter } from './meter.js';
import { type Pattern, patternOf } from './pattern.js';
import type { Keywords, Subschema, TypeName } from './read-schema.js';
import { anyKindOf, choices, clip, listOf, show, suggestion } from './words.js';

export interface Misfit {
  /** From the inside out, as each level adds its own key. */
  readonly keys: (string | number)[];
  /** Put off, because most misfits are of alternatives that nobody hears about. */
  reason(): string;
  /** Set if the value is of the wrong type: the types that would do. */
  readonly types: readonly TypeName[] | undefined;
  /** Whether it is the wrong `const`, by which the alternatives of a tagged union are told apart. */
  readonly isTag: boolean;
}

export type Fit<T = Json> = (value: T, meter: Meter) => Misfit | undefined;

const COST = { misfit: 4, field: 3, otherField: 8, uniqueItem: 24, uniquePart: 14, uniqueContainer: 30 } as const;

function misfit(meter: Meter, reason: () => string, types?: readonly TypeName[], isTag = false): Misfit {
  meter.spend(COST.misfit);
  return { keys: [], reason, types, isTag };
}

function under(key: string | number, found: Misfit): Misfit {
  found.keys.push(key);
  return found;
}

const wrongType = (types: readonly TypeName[], value: Json, meter: Meter): Misfit =>
  misfit(meter, () => `must be ${anyKindOf(types)}, not ${show(value)}`, types);

function every<T>(fits: readonly (Fit<T> | undefined | false)[]): Fit<T> | undefined {
  const present = fits.filter((fit) => typeof fit === 'function');
  if (present.length <= 1) return present[0];
  return (value, meter) => {
    for (let at = 0; at < present.length; at++) {
      meter.spend(2);
      const found = (present[at] as Fit<T>)(value, meter);
      if (found) return found;
    }
    return undefined;
  };
}

function when<T extends Json>(applies: (value: Json) => value is T, fit: Fit<T> | undefined): Fit | undefined {
  return fit && ((value, meter) => (applies(value) ? fit(value, meter) : undefined));
}

const TYPE_BITS: Record<TypeName, number> = {
  null: 1,
  boolean: 2,
  integer: 4,
  number: 4 | 8,
  string: 16,
  array: 32,
  object: 64,
};

function bitOf(value: Json): number {
  if (typeof value === 'string') return TYPE_BITS.string;
  if (typeof value === 'number')
    return Number.isInteger(value) ? TYPE_BITS.integer : TYPE_BITS.number - TYPE_BITS.integer;
  if (typeof value === 'boolean') return TYPE_BITS.boolean;
  if (value === null) return TYPE_BITS.null;
  return Array.isArray(value) ? TYPE_BITS.array : TYPE_BITS.object;
}

function typeFit(type: TypeName | TypeName[]): Fit {
  const types = [...new Set([type].flat())];
  const allowed = types.reduce((bits, name) => bits | TYPE_BITS[name], 0);
  return (value, meter) => (allowed & bitOf(value) ? undefined : wrongType(types, value, meter));
}

function enumFit(allowed: readonly Json[]): Fit {
  const simple = new Set(allowed);
  const compound = allowed.filter((one) => typeof one === 'object' && one !== null);
  const isTag = allowed.length === 1;
  return (value, meter) => {
    meter.spendOnText(typeof value === 'string' ? 8 + value.length : 8);
    const isCompound = typeof value === 'object' && value !== null;
    if (isCompound ? compound.some((one) => areEqual(one, value, meter)) : simple.has(value)) return undefined;
    return misfit(
      meter,
      () => `must be ${isTag ? '' : 'one of '}${listOf(allowed)}, not ${show(value)}`,
      undefined,
      isTag,
    );
  };
}

/** 0.3 is a multiple of 0.1, though their doubles do not divide exactly. */
function isMultiple(value: number, unit: number): boolean {
  if (Number.isSafeInteger(unit) && Number.isSafeInteger(value)) return value % unit === 0;
  const times = value / unit;
  return Math.abs(times - Math.round(times)) <= 2 * Number.EPSILON * Math.abs(times);
}

function numberFit({
  minimum,
  maximum,
  exclusiveMinimum,
  exclusiveMaximum,
  multipleOf,
}: Keywords): Fit<number> | undefined {
  const bound = (limit: number | undefined, words: string, holds: (value: number, limit: number) => boolean) =>
    limit !== undefined &&
    (((value, meter) =>
      holds(value, limit) ? undefined : misfit(meter, () => `must be ${words} ${limit}, not ${value}`)) as Fit<number>);
  return every([
    bound(minimum, 'at least', (value, limit) => value >= limit),
    bound(maximum, 'at most', (value, limit) => value <= limit),
    bound(exclusiveMinimum, 'more than', (value, limit) => value > limit),
    bound(exclusiveMaximum, 'less than', (value, limit) => value < limit),
    bound(multipleOf, 'a multiple of', isMultiple),
  ]);
}

function countFit<T>(
  least = 0,
  most = Number.POSITIVE_INFINITY,
  noun: string,
  countOf: (value: T, meter: Meter) => number,
) {
  const fit: Fit<T> = (value, meter) => {
    const count = countOf(value, meter);
    if (count >= least && count <= most) return undefined;
    const [words, limit] = count < least ? ['at least', least] : ['at most', most];
    return misfit(meter, () => `must have ${words} ${limit} ${noun}${limit === 1 ? '' : 's'}, not ${count}`);
  };
  return (least > 0 || Number.isFinite(most)) && fit;
}

function patternFit(source: string, reading: Meter): Fit<string> {
  const pattern = patternOf(source, reading) as Pattern;
  return (text, meter) =>
    pattern.test(text, meter)
      ? undefined
      : misfit(meter, () => `must match /${clip(source, 120)}/, which ${show(text)} does not`);
}

function formatFit(name: string): Fit<string> {
  const format = FORMATS.get(name);
  return (text, meter) => {
    meter.spend((format?.cost ?? 0) + (text.length >> 1));
    if (format?.test(text)) return undefined;
    return misfit(meter, () => `must have the format ${name}, as "${format?.example}" has, not ${show(text)}`);
  };
}

/** The same text for equal values, whatever the order of their fields. */
function canonical(value: Json, meter: Meter): string {
  meter.spend(COST.uniquePart);
  if (typeof value === 'string') return `${value.length}"${value}`;
  if (typeof value !== 'object' || value === null) return String(value);
  meter.spend(COST.uniqueContainer);
  const parts = Array.isArray(value)
    ? value.map((item) => canonical(item, meter))
    : sortedKeysOf(value, meter).map((key) => canonical(key, meter) + canonical(value[key] as Json, meter));
  meter.spendOnText(parts.reduce((chars, part) => chars + part.length, 0));
  return `${Array.isArray(value) ? '[' : '{'}${parts.join()}]`;
}

/** V8 hashes a longer string by its length alone, so a map compares it with every other of that length. */
const MOST_HASHED_CHARS = 16_383;

const uniqueFit: Fit<Json[]> = (items, meter) => {
  const seen = new Map<string, number>();
  let unhashed = 0;
  for (const [at, item] of items.entries()) {
    const text = canonical(item, meter);
    meter.spend(COST.uniqueItem);
    meter.spendOnText(text.length + (text.length > MOST_HASHED_CHARS ? (unhashed++ * text.length) / 16 : 0));
    const first = seen.get(text);
    if (first !== undefined)
      return under(
        at,
        misfit(meter, () => `repeats item ${first}, and items must be unique`),
      );
    seen.set(text, at);
  }
  return undefined;
};

function itemsFit({ prefixItems = [], items }: Keywords, reading: Meter): Fit<Json[]> | undefined {
  if (items === undefined && prefixItems.length === 0) return undefined;
  const first = prefixItems.map((schema) => fitOf(schema, reading));
  const rest = fitOf(items ?? true, reading);
  return (list, meter) => {
    for (let at = 0; at < list.length; at++) {
      meter.spend(1);
      const found = (at < first.length ? (first[at] as Fit) : rest)(list[at] as Json, meter);
      if (found) return under(at, found);
    }
    return undefined;
  };
}

function propertiesFit(properties: Record<string, Subschema>, reading: Meter): Fit<JsonObject> {
  const isTag = (schema: Subschema) => Number(typeof schema === 'object' && schema.const !== undefined);
  // Tags come first, so that the wrong alternative of a union fails on its tag.
  const fields = Object.entries(properties)
    .sort(([, a], [, b]) => isTag(b) - isTag(a))
    .map(([name, schema]) => ({ name, fit: fitOf(schema, reading) }));
  // The engine's cache of look-ups holds only so many names.
  const cost = fields.length > 64 ? 3 * COST.field : COST.field;
  return (object, meter) => {
    for (const { name, fit } of fields) {
      meter.spend(cost);
      const field = fieldOf(object, name);
      const found = field === undefined ? undefined : fit(field, meter);
      if (found) return under(name, found);
    }
    return undefined;
  };
}

function requiredFit(required: readonly string[], properties: Record<string, Subschema>): Fit<JsonObject> {
  return (object, meter) => {
    meter.spend(required.length * (required.length > 64 ? 3 * COST.field : 1));
    const name = required.find((one) => !Object.hasOwn(object, one));
    if (name === undefined) return undefined;
    const reason = () => {
      const strays = keysOf(object)
        .slice(0, 50)
        .filter((key) => !required.includes(key) && !Object.hasOwn(properties, key));
      const slip = strays.find((key) => suggestion(key, [name]));
      return slip === undefined ? 'is required' : `is required, and ${show(slip)} is not its name`;
    };
    return under(name, misfit(meter, reason));
  };
}

function otherFieldsFit(schema: Subschema, declared: readonly string[], reading: Meter): Fit<JsonObject> {
  const known = new Set(declared);
  const fit = fitOf(schema, reading);
  return (object, meter) => {
    for (const key of keysOf(object, meter)) {
      if (known.has(key)) continue;
      meter.spend(COST.otherField);
      const found =
        schema === false
          ? misfit(meter, () => `is not an allowed field.${choices(key, declared)}`)
          : fit(object[key] as Json, meter);
      if (found) return under(key, found);
    }
    return undefined;
  };
}

function namesFit(fit: Fit): Fit<JsonObject> {
  return (object, meter) => {
    for (const key of keysOf(object, meter)) {
      const found = fit(key, meter);
      if (found)
        return under(
          key,
          misfit(meter, () => `its name ${found.reason()}`),
        );
    }
    return undefined;
  };
}

/** The misfit of the alternative that the value came nearest to. */
function nearest(found: readonly Misfit[], value: Json, meter: Meter): Misfit {
  meter.spend(COST.misfit * found.length);
  const rightType = found.filter(({ types, keys }) => !types || keys.length > 0);
  if (rightType.length === 0) {
    const types = new Set<TypeName>();
    for (const one of found) for (const type of one.types ?? []) types.add(type);
    meter.spend(4 * COST.misfit);
    return wrongType([...types], value, meter);
  }
  const rightTag = rightType.filter(({ isTag, keys }) => !isTag || keys.length > 1);
  const best = (rightTag.length > 0 ? rightTag : rightType).reduce((a, b) => (b.keys.length > a.keys.length ? b : a));
  if (rightTag.length === 1 || rightType.length === 1) return best;
  const { reason } = best;
  const note = ' (or else fit another of the alternatives)';
  return { ...best, reason: () => reason().replace(note, '') + note };
}

function alternativesFit(fits: readonly Fit[], exactlyOne: boolean): Fit {
  return (value, meter) => {
    const found: Misfit[] = [];
    for (const fit of fits) {
      meter.spend(2);
      const one = fit(value, meter);
      if (one) found.push(one);
      else if (!exactlyOne) return undefined;
    }
    const fitting = fits.length - found.length;
    if (fitting === 0) return nearest(found, value, meter);
    return fitting === 1 ? undefined : misfit(meter, () => `must fit just one alternative of oneOf, not ${fitting}`);
  };
}

function notFit(fit: Fit): Fit {
  return (value, meter) => {
    meter.spend(1);
    return fit(value, meter)
      ? undefined
      : misfit(meter, () => `must not be ${show(value)}, which fits the schema under "not"`);
  };
}

const isNumber = (value: Json) => typeof value === 'number';
const isString = (value: Json) => typeof value === 'string';
const isList = (value: Json) => Array.isArray(value);
const fitsAll: Fit = () => undefined;
const fitsNothing: Fit = (_, meter) => misfit(meter, () => 'is not allowed');

/** `reading` is the meter under which the schema was read, and has paid for its patterns. */
export function fitOf(schema: Subschema, reading: Meter): Fit {
  if (typeof schema === 'boolean') return schema ? fitsAll : fitsNothing;
  const { properties = {}, additionalProperties = true } = schema;
  const of = (one: Subschema) => fitOf(one, reading);
  const stringFit = every<string>([
    countFit(schema.minLength, schema.maxLength, 'character', lengthOf),
    schema.format !== undefined && formatFit(schema.format),
    schema.pattern !== undefined && patternFit(schema.pattern, reading),
  ]);
  const listFit = every<Json[]>([
    countFit(schema.minItems, schema.maxItems, 'item', (list: Json[]) => list.length),
    itemsFit(schema, reading),
    schema.uniqueItems && uniqueFit,
  ]);
  const objectFit = every<JsonObject>([
    schema.properties && propertiesFit(properties, reading),
    schema.required && requiredFit(schema.required, properties),
    additionalProperties !== true && otherFieldsFit(additionalProperties, Object.keys(properties), reading),
    schema.propertyNames !== undefined && namesFit(of(schema.propertyNames)),
    countFit(
      schema.minProperties,
      schema.maxProperties,
      'field',
      (object: JsonObject, meter) => keysOf(object, meter).length,
    ),
  ]);
  const fit = every<Json>([
    schema.type && typeFit(schema.type),
    schema.const !== undefined && enumFit([schema.const]),
    schema.enum && enumFit(schema.enum),
    when(isNumber, numberFit(schema)),
    when(isString, stringFit),
    when(isList, listFit),
    when(isObject, objectFit),
    ...(schema.allOf ?? []).map(of),
    schema.anyOf && alternativesFit(schema.anyOf.map(of), false),
    schema.oneOf && alternativesFit(schema.oneOf.map(of), true),
    schema.not !== undefined && notFit(of(schema.not)),
  ]);
  return fit ?? fitsAll;
}
