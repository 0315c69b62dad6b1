/** What a trigger's expressions see as `event`, and how they are checked and evaluated. */
import { createHash } from 'node:crypto';
import { SocietyError } from '../../errors.js';
import { checkExpression } from '../../values/check-expression.js';
import { evaluate } from '../../values/evaluate.js';
import type { Json, JsonObject } from '../../values/json.js';
import type { ValueSchema } from '../../values/schema.js';

export interface Delivery {
  /** The same for every redelivery, and made only of what the sender signed. */
  readonly id: string;
  /** How the log names it. */
  readonly label: string;
  readonly event: JsonObject;
  /** A part of the event that no signature covers. A redelivery may not change it. */
  readonly unsigned?: string;
}

const STRING = { type: 'string' };
const NUMBER = { type: 'number' };
const having = (properties: JsonObject): ValueSchema => ({ type: 'object', properties, additionalProperties: false });

export const EVENT_SCHEMAS = {
  github: having({ type: STRING, body: {} }),
  standard: having({ type: STRING, body: {}, id: STRING }),
  folder: having({
    type: { ...STRING, enum: ['added', 'changed'] },
    name: STRING,
    path: STRING,
    size: NUMBER,
    sha256: STRING,
    text: STRING,
  }),
};

export const deliveryId = (...parts: string[]): string =>
  createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);

export function faultOfExpression(source: string, event: ValueSchema, expected: 'boolean' | 'any'): string | undefined {
  const step = () => ({ fault: 'A trigger has no steps. Its expressions see only "event".' });
  const checked = checkExpression(source, { params: {}, step, event }, expected);
  return 'fault' in checked ? checked.fault : undefined;
}

/** `key` is where the expression stands in the config. */
export function valueFor(event: JsonObject, key: string, source: string): Json {
  const result = evaluate(source, { params: () => ({}), step: () => undefined, event });
  if ('fault' in result) throw new SocietyError('invalid_input', `${key}: ${result.fault}`);
  return result.value;
}

export function valuesFor(event: JsonObject, key: string, sources: Record<string, string>): JsonObject {
  return Object.fromEntries(
    Object.entries(sources).map(([name, source]) => [name, valueFor(event, `${key}.${name}`, source)]),
  );
}
