import type { StandardSchemaWithJSON } from '@modelcontextprotocol/server';
import { z } from 'zod';

type Input = Record<string, unknown>;

/** Model providers each refuse some of JSON Schema, so this keeps to one type a field, with no references or unions. */
function plainJsonSchema(schema: z.ZodType): Record<string, unknown> {
  const { $schema, ...plain } = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  return JSON.parse(JSON.stringify(plain), (key, value) => {
    // A date may be given in several forms, and a model writes text best.
    if (Array.isArray(value?.anyOf)) {
      const { anyOf, ...rest } = value as { anyOf: { type?: string }[] };
      return { ...(anyOf.find(({ type }) => type === 'string') ?? anyOf[0]), ...rest };
    }
    if (key === 'type' && Array.isArray(value)) return value.includes('string') ? 'string' : value[0];
    return key === 'maximum' && value === Number.MAX_SAFE_INTEGER ? undefined : value;
  });
}

/** Describes the input but lets any through, since the node's own refusal has a code and names the field at fault. */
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
