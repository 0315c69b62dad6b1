import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { z } from 'zod';

type Input = Record<string, unknown>;

/** Gemini refuses a tool whose `maxItems` add up to more than about 960. Validation still enforces every bound. */
const BOUND = /^((min|max)(Items|Length|Properties|imum)|exclusive(Min|Max)imum)$/;

/** Model providers each refuse some of JSON Schema, so this keeps to one type a field, with no references, unions or bounds. */
function plainJsonSchema(schema: z.ZodType): Record<string, unknown> {
  const { $schema, ...plain } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return JSON.parse(JSON.stringify(plain), (key, value) => {
    // A date may be given in several forms, and a model writes text best.
    if (Array.isArray(value?.anyOf)) {
      const { anyOf, ...rest } = value as { anyOf: { type?: string }[] };
      return { ...(anyOf.find(({ type }) => type === 'string') ?? anyOf[0]), ...rest };
    }
    if (key === 'type' && Array.isArray(value)) return value.includes('string') ? 'string' : value[0];
    if (typeof value?.type !== 'string') return value;
    const unbounded = Object.fromEntries(Object.entries(value).filter(([keyword]) => !BOUND.test(keyword)));
    // With no bounds, a model could take a fraction for a percentage.
    return value.maximum === 1 ? { description: 'From 0 to 1.', ...unbounded } : unbounded;
  });
}

/** Describes the input but accepts any, since the node's own error has a code and names the field at fault. */
export function advertised(schema: z.ZodType): StandardSchemaWithJSON<Input, Input> {
  const describe = (): Record<string, unknown> => plainJsonSchema(schema);
  return {
    '~standard': {
      version: 1,
      vendor: 'society-node',
      validate: (value) => ({ value: (value ?? {}) as Input }),
      jsonSchema: { input: describe, output: describe },
    },
  };
}
