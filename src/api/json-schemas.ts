/** Zod schemas as the named JSON Schemas of the OpenAPI document. */
import { z } from 'zod';
import { keywords, NOT_BLANK_PATTERN } from '../protocol/keywords.js';
import { stepIdSchema } from '../rules/chain/plan.js';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const schemaUri = (id: string): string => `#/components/schemas/${id}`;

/** Makes a request's schema allow what the API does. */
function fitRequest(schema: z.core.$ZodTypes, json: JsonSchema): void {
  const { def } = schema._zod;
  // Zod trims text before it measures it.
  if (def.type === 'string' && json.minLength && !z.safeParse(schema, ' ').success) json.pattern ??= NOT_BLANK_PATTERN;
  // A `Date` is for the SDK. It would be described as any value at all.
  if (def.type === 'union' && json.anyOf?.length === def.options.length)
    json.anyOf = json.anyOf.filter((_, at) => def.options[at]?._zod.def.type !== 'date');
  // Such a pipe hides an object's fields from tool definitions.
  if (def.type === 'pipe' && def.in._zod.def.type === 'record')
    json.properties = z.toJSONSchema(def.out, optionsFor('input')).properties;
  const { orText, ...more } = keywords.get(schema) ?? {};
  Object.assign(json, more);
  if (!orText) return;
  const object = { ...json };
  for (const keyword of Object.keys(json)) delete json[keyword];
  json.anyOf = [{ type: 'string', pattern: NOT_BLANK_PATTERN }, object];
}

/** Makes an answer's schema allow what later releases may answer. */
function fitAnswer(schema: z.core.$ZodTypes, json: JsonSchema): void {
  if (schema === (stepIdSchema as z.core.$ZodType)) json.type = 'string';
  // With open lists of values, an answer may fit several alternatives.
  if (json.oneOf) {
    json.anyOf = json.oneOf;
    delete json.oneOf;
  }
  // A member on a later release may have written another value, which is answered as it is.
  if (json.enum) {
    json.anyOf = [{ enum: json.enum }, { type: 'string' }];
    delete json.enum;
  }
  // A later release may add fields to an answer.
  if (json.additionalProperties === false) delete json.additionalProperties;
}

function optionsFor(io: 'input' | 'output'): z.core.ToJSONSchemaParams {
  const fit = io === 'input' ? fitRequest : fitAnswer;
  return { io, unrepresentable: 'any', override: ({ zodSchema, jsonSchema }) => fit(zodSchema, jsonSchema) };
}

/** Schemas that refer to each other by name. One that is added twice keeps its first name. */
export class Components {
  readonly #registry = z.registry<{ id: string }>();

  constructor(private readonly io: 'input' | 'output') {}

  /** Returns a reference to it. */
  add(name: string, schema: z.ZodType): { $ref: string } {
    const id = this.#registry.get(schema)?.id ?? name.replace(/^./, (first) => first.toUpperCase());
    if (!this.#registry.has(schema)) this.#registry.add(schema, { id });
    return { $ref: schemaUri(id) };
  }

  toJson(): Record<string, object> {
    const { schemas } = z.toJSONSchema(this.#registry, { ...optionsFor(this.io), uri: schemaUri });
    return Object.fromEntries(Object.entries(schemas).map(([id, { $id, $schema, ...schema }]) => [id, schema]));
  }
}
