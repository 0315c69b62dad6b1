/** What the text of one `--param` means. */
import { SocietyError } from '../../errors.js';
import { conformTo, SWITCHES } from '../../input/conform.js';
import { parseJson } from '../../input/json.js';
import { dataOf, typesIn } from '../../input/user-data.js';
import { didYouMean } from '../../near-names.js';
import { type Json, Misread, parseValue } from '../../values/json.js';
import type { Params } from '../../values/params.js';
import { misfitOf, type ValueSchema } from '../../values/schema.js';
import { readProse } from '../read-text.js';
import { readDataFile } from './data-file.js';

export interface GivenParam {
  readonly name: string;
  readonly text: string;
  /** Set if the text is the path of a file that holds the value. */
  readonly isFile: boolean;
}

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
    throw refusal(`--param ${name}: ${error.message}`);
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

function valueIn(text: string, name: string, schema: ValueSchema): Json {
  const types = typesIn(schema);
  const readings = readingsOf(text, name, types);
  const fitting = readings.find((value) => misfitOf(schema, value, name) === undefined);
  if (fitting !== undefined) return fitting;
  const meant = readings.at(-1) as Json;
  const example = types.has('array') ? '["a", "b"]' : types.has('object') && '{"a": 1}';
  const needsJson = example && typeof meant !== 'object' && !types.has('string');
  const remedy = needsJson ? `. Give JSON in quotes, such as '${name}=${example}', or ${name}@FILE` : '';
  throw refusal(`--param ${misfitOf(schema, meant, name)}${remedy}`);
}

/** A file holds text for a parameter that takes text, and JSON or YAML for any other. */
async function valueInFile(path: string, name: string, schema: ValueSchema): Promise<Json> {
  if (typesIn(schema).has('string')) return valueIn((await readProse(path)).replace(/\n$/, ''), name, schema);
  return readDataFile(path, 'invalid_input', (data) => {
    const value = conformTo({ holds: 'data' }, data, schema) as Json;
    const misfit = misfitOf(schema, value, name);
    if (misfit) throw refusal(misfit);
    return value;
  });
}

export async function readParam(params: Params, { name, text, isFile }: GivenParam): Promise<Json> {
  const schema = Object.hasOwn(params, name) ? params[name] : undefined;
  if (!schema) {
    const names = Object.keys(params);
    const hint = didYouMean(name, names) || ` It has ${names.join(', ') || 'none'}.`;
    throw refusal(`--param: the plan has no parameter "${name}".${hint}`);
  }
  if (isFile) return valueInFile(text, name, schema);
  // Only text can start with "@", so for any other parameter that names a file, as it does for other flags.
  const types = typesIn(schema);
  const namesFile = text.startsWith('@') && types.size > 0 && !types.has('string');
  return namesFile ? valueInFile(text.slice(1), name, schema) : valueIn(text, name, schema);
}
