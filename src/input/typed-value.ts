/** The value of a parameter, from text that a person typed in a flag or a form. */
import { SocietyError } from '../errors.js';
import { didYouMean } from '../near-names.js';
import { type Json, Misread, parseValue } from '../values/json.js';
import type { Params } from '../values/params.js';
import { misfitOf, type ValueSchema } from '../values/schema.js';
import { SWITCHES } from './conform.js';
import { parseJson } from './json.js';
import { dataOf, typesIn } from './user-data.js';

const DECIMAL = /^[-+]?(\d+\.?\d*|\.\d+)$/;

const refusal = (message: string): SocietyError => new SocietyError('invalid_input', message);

/** Undefined if the text is not JSON. A number that would lose digits is refused, unless the text itself will do. */
function jsonIn(text: string, name: string, takesText: boolean): Json | undefined {
  if (parseValue(text) === undefined) return undefined;
  try {
    return dataOf(parseJson({ text }), undefined, []) as Json;
  } catch (error) {
    if (!(error instanceof Misread || error instanceof SocietyError)) throw error;
    if (takesText) return undefined;
    throw refusal(`params.${name}: ${error.message}`);
  }
}

/** What the text may mean, likeliest first. */
function readingsOf(text: string, name: string, types: Set<unknown>): Json[] {
  const takesText = types.size === 0 || types.has('string');
  const json = jsonIn(
    DECIMAL.test(text) && !takesText ? text.replace(/^\+?(-?)0*(?=\d)/, '$1') : text,
    name,
    takesText,
  );
  if (!takesText) return [json === undefined ? (SWITCHES.get(text.toLowerCase()) ?? numberOr(text)) : json];
  // Where text will do, it keeps its quotes, and `1.10` keeps its last digit.
  const isText = json === undefined || typeof json === 'string' || (typeof json === 'number' && String(json) !== text);
  return isText ? [text] : [json, text];
}

const numberOr = (text: string): Json => (DECIMAL.test(text) ? Number(text) : text);

export function typedValue(text: string, name: string, schema: ValueSchema): Json {
  const types = typesIn(schema);
  const readings = readingsOf(text, name, types);
  const fitting = readings.find((value) => misfitOf(schema, value, name) === undefined);
  if (fitting !== undefined) return fitting;
  const meant = readings.at(-1) as Json;
  const example = types.has('array') ? '["a", "b"]' : types.has('object') && '{"a": 1}';
  const needsJson = example && typeof meant !== 'object' && !types.has('string');
  const remedy = needsJson ? `. Give JSON, such as ${example}` : '';
  throw refusal(`params.${misfitOf(schema, meant, name)}${remedy}`);
}

export function paramCalled(params: Params, name: string): ValueSchema {
  if (Object.hasOwn(params, name)) return params[name] as ValueSchema;
  const names = Object.keys(params);
  throw refusal(
    `The plan has no parameter "${name}".${didYouMean(name, names) || ` It has ${names.join(', ') || 'none'}.`}`,
  );
}
