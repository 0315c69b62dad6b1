import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { parseJson } from '../../input/json.js';
import { STANDINGS } from '../../rules/knowledge/citations.js';
import { parseValue } from '../../values/json.js';

type Input = Record<string, unknown>;

/** Gemini refuses a tool whose `maxItems` add up to more than about 960. Validation still enforces every bound. */
const BOUND = /^((min|max)(Items|Length|Properties|imum)|exclusive(Min|Max)imum)$/;

const withoutBounds = (schema: object): object =>
  Object.fromEntries(Object.entries(schema).filter(([keyword]) => !BOUND.test(keyword)));

/** Every tool's schema is sent with every request to the model, so only `society_summon` spells out a step. */
const BRIEF_STEP = {
  type: 'object',
  description: 'A step, with any of the fields of one in society_summon.',
  properties: { step_id: { type: 'string' }, description: { type: 'string' } },
  required: ['step_id'],
};

/** Likewise, only the tool that takes a result spells out a hypothesis. */
const BRIEF_HYPOTHESIS = {
  type: 'object',
  description: 'A hypothesis, with any of the fields of one in society_submit_step.',
  properties: { id: { type: 'string' }, statement: { type: 'string' } },
};

/** The leader works out a quotation's place itself, and a checkpoint is passed on as it was given. */
const BRIEF_RECHECK = {
  type: 'object',
  properties: { id: { type: 'string' }, quote: { type: 'string' }, standing: { type: 'string', enum: STANDINGS } },
  required: ['id', 'standing'],
};

/** The fields of a tool that take any JSON. A schema with no type is refused by some providers, so they are offered as text. */
const JSON_FIELDS = ['data', 'output'];

/** A value that is not text, or not JSON, stands for itself. */
export function withJsonRead(given: Input): Input {
  const read = (value: unknown): unknown =>
    typeof value === 'string' && parseValue(value) !== undefined ? parseJson({ text: value }) : value;
  return Object.fromEntries(
    Object.entries(given).map(([field, value]) => [field, JSON_FIELDS.includes(field) ? read(value) : value]),
  );
}

/** Model providers each refuse some of JSON Schema, so this keeps to one type a field, with no references, unions or bounds. */
function plainJsonSchema(schema: z.ZodType, spellsOutSteps: boolean): Record<string, unknown> {
  const { $schema, $defs, ...plain } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  const fields = (plain.properties ?? {}) as Record<string, z.core.JSONSchema.JSONSchema>;
  if (fields.steps && !spellsOutSteps) fields.steps = { ...fields.steps, type: 'array', items: BRIEF_STEP as never };
  for (const field of JSON_FIELDS.filter((name) => name in fields))
    fields[field] = {
      type: 'string',
      description: `Any value, as JSON text. ${fields[field]?.description ?? ''}`.trim(),
    };
  return JSON.parse(JSON.stringify(plain), (key, value) => {
    if (key === 'rechecks') return { ...withoutBounds(value), items: BRIEF_RECHECK };
    if (key === 'hypotheses' && !fields.memo) return { ...withoutBounds(value), items: BRIEF_HYPOTHESIS };
    // Only steps refer to themselves.
    if (typeof value?.$ref === 'string') return key === 'items' ? BRIEF_STEP : { type: 'array', items: BRIEF_STEP };
    // A date may be given in several forms, and a model writes text best. A field named for milliseconds stays a number.
    if (Array.isArray(value?.anyOf)) {
      const { anyOf, ...rest } = value as { anyOf: { type?: string }[] };
      const preferred = key.endsWith('_ms') ? 'integer' : 'string';
      const chosen = anyOf.find(({ type }) => type === preferred) ?? anyOf[0];
      return { ...withoutBounds(chosen ?? {}), ...rest };
    }
    if (key === 'type' && Array.isArray(value)) return value.includes('string') ? 'string' : value[0];
    if (typeof value?.type !== 'string') return value;
    const unbounded = withoutBounds(value);
    // With no bounds, a model could take a fraction for a percentage.
    return value.maximum === 1 ? { description: 'From 0 to 1.', ...unbounded } : unbounded;
  });
}

/** Describes the input but accepts any, since the node's own error has a code and names the field at fault. */
export function advertised(schema: z.ZodType, spellsOutSteps = false): StandardSchemaWithJSON<Input, Input> {
  const describe = (): Record<string, unknown> => plainJsonSchema(schema, spellsOutSteps);
  return {
    '~standard': {
      version: 1,
      vendor: 'society-node',
      validate: (value) => ({ value: (value ?? {}) as Input }),
      jsonSchema: { input: describe, output: describe },
    },
  };
}
