/** Turns a found object into values. */
import { jsonrepair } from 'jsonrepair';
import { messageOf } from '../../errors.js';
import { usageShape } from '../../protocol/intents.js';
import type { Usage } from '../../rules/mission/reflection.js';
import { type Found, plain, valuesOf } from './objects.js';

/** On some inputs a repair takes time that grows with the square of the length. */
const MAX_REPAIRED_CHARS = 32_768;

export type Fields = Record<string, unknown>;

function parsed(json: string): Fields {
  try {
    return JSON.parse(json);
  } catch (error) {
    const malformed = new Error(`The JSON is malformed: ${messageOf(error)}`);
    if (json.length > MAX_REPAIRED_CHARS) throw malformed;
    try {
      // The repair would drop the backslash of `\d` or `C:\Users`.
      const kept = json.replace(/\\(u[\da-fA-F]{4}|["'\\/bfnrt])?/g, (all, known) => (known ? all : '\\\\'));
      const repaired: unknown = JSON.parse(jsonrepair(kept));
      if (!Array.isArray(repaired)) return repaired as Fields;
    } catch {}
    throw malformed;
  }
}

/**
 * Keys that differ from one of `names` only in case get that name, and nulls are dropped, since models fill in optional
 * fields with them. Only `output` may be null. Throws if the object is cut off, malformed beyond repair, or gives a key two values.
 */
export function fieldsOf(found: Found, names: readonly string[]): Fields {
  if (!found.isClosed)
    throw new Error('The JSON breaks off before its end, or a quote or bracket in it is not closed.');
  if (found.isAbridged) throw new Error('The JSON is malformed: it has "..." where something is left out.');
  const keys = found.members.map(({ key }) => plain(key));
  const twice = found.members.find((_, at) => keys.indexOf(keys[at] as string) !== at);
  if (twice) throw new Error(`The JSON gives ${JSON.stringify(twice.key)} twice.`);
  const named = new Map(names.map((name) => [plain(name), name]));
  const given = Object.entries(parsed(found.text)).filter(([key, value]) => value !== null || key === 'output');
  return Object.fromEntries(given.map(([key, value]) => [named.get(plain(key)) ?? key, value]));
}

/** It needs no more of the object to be readable than these two members. */
export function usageOf(found: Found): Usage {
  const numberAt = (key: keyof typeof usageShape) => {
    const value = valuesOf(found, key).at(-1);
    return value ? usageShape[key].safeParse(Number(value)).data : undefined;
  };
  const [cost, tokens] = [numberAt('cost'), numberAt('tokens')];
  return { ...(cost !== undefined && { cost }), ...(tokens !== undefined && { tokens }) };
}
