/** The JSON Schema of a plan file. It takes what the reader takes, so an editor marks nothing that would run. */
import { DURATION_FORMS } from '../duration.js';
import { isDurationField, SWITCHES } from './conform.js';
import { planSchema } from './plan.js';
import { inputSchemaOf, type Shape } from './shape.js';

interface Schema extends Pick<Shape, 'type' | 'enum' | 'holds'> {
  readonly description?: string;
  readonly required?: readonly string[];
  readonly anyOf?: readonly Schema[];
  readonly items?: Schema;
  readonly properties?: Record<string, Schema>;
  readonly additionalProperties?: Schema | boolean;
  readonly definitions?: Record<string, Schema>;
  readonly [keyword: string]: unknown;
}

const NUMBER = '[-+]?(\\d+\\.?\\d*|\\.\\d+)([eE][-+]?\\d+)?';
const DURATION = '(\\d+(\\.\\d+)?\\s*[a-zA-Z]+\\s*)+';
const VALUE_TYPES = ['string', 'number', 'integer', 'boolean', 'array', 'object', 'null'];

/** Enough to complete the commonest keywords. `plan check` knows them all. */
const VALUE_SCHEMA: Schema = {
  type: 'object',
  properties: {
    type: { examples: VALUE_TYPES },
    ...Object.fromEntries(
      ['description', 'default', 'enum', 'items', 'properties', 'required'].map((key) => [key, {}]),
    ),
  },
};

const whole = (...patterns: string[]): string => `^\\s*(${patterns.join('|')})\\s*$`;

/** JSON Schema's patterns have no flag for ignoring case. */
function anySpelling(word: unknown): string {
  const letters = [...String(word).replace(/[\s_-]/g, '')];
  return letters.map((letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`).join('[ _-]*');
}

const mapped = (schemas: Record<string, Schema>, change: (schema: Schema, key: string) => Schema) =>
  Object.fromEntries(Object.entries(schemas).map(([key, schema]) => [key, change(schema, key)]));

/** A field with no value counts as left out. */
function orEmpty(schema: Schema): Schema {
  if (schema.type) return { ...schema, type: [schema.type, 'null'].flat() };
  if (schema.anyOf) return { ...schema, anyOf: [...schema.anyOf, { type: 'null' }] };
  const { description, ...rest } = schema;
  return { description, anyOf: [rest, { type: 'null' }] };
}

function forFields(schema: Schema, pointer: string): Schema {
  const { properties = {}, required = [], additionalProperties: others } = schema;
  if (typeof others === 'object')
    return { ...schema, additionalProperties: loosened(others, `${pointer}/additionalProperties`) };
  return {
    ...schema,
    properties: mapped(properties, (field, name) => {
      const loose = loosened(field, `${pointer}/properties/${name}`, name);
      return required.includes(name) ? loose : orEmpty(loose);
    }),
    patternProperties: { '^(x-|<<$)': { description: 'For YAML anchors.' } },
  };
}

/** One item may be written without its list, and names may be joined by commas. */
function forList(schema: Schema, pointer: string): Schema {
  const items = loosened(schema.items ?? {}, `${pointer}/items`);
  const isOfText = [items.type].flat().includes('string') || items.anyOf !== undefined;
  if (isOfText) return { ...schema, items, type: ['array', 'string', 'number', 'boolean'] };
  return {
    ...schema,
    items,
    type: ['array', 'object'],
    if: { not: { type: 'object' } },
    else: { $ref: `${pointer}/items` },
  };
}

/** `pointer` leads to the schema within the whole, and `field` is the name that it has in an object. */
function loosened({ holds, ...schema }: Schema, pointer: string, field = ''): Schema {
  const { description, type } = schema;
  if (holds === 'schema') return { description, ...VALUE_SCHEMA };
  if (holds === 'schemas') return { description, type: 'object', additionalProperties: VALUE_SCHEMA };
  if (holds) return schema;
  if (isDurationField(field)) {
    const forms = `Milliseconds, or a time ${DURATION_FORMS}.`;
    return {
      ...schema,
      anyOf: undefined,
      description: description ?? forms,
      type: ['integer', 'string'],
      minimum: schema.minimum ?? 0,
      pattern: whole(NUMBER, DURATION),
    };
  }
  if (schema.enum) {
    const casual = { type: 'string', pattern: whole(...schema.enum.map(anySpelling)) };
    return { description, default: schema.default, anyOf: [{ enum: schema.enum }, casual] };
  }
  if (schema.anyOf) {
    const anyOf = schema.anyOf.map((one, at) =>
      one.items ? { type: 'array' } : loosened(one, `${pointer}/anyOf/${at}`),
    );
    return { ...schema, anyOf };
  }
  if (type === 'object') return forFields(schema, pointer);
  if (type === 'array') return forList(schema, pointer);
  if (type === 'boolean')
    return { ...schema, type: [type, 'string'], pattern: whole(...[...SWITCHES.keys()].map(anySpelling)) };
  if (type === 'integer' || type === 'number') return { ...schema, type: [type, 'string'], pattern: whole(NUMBER) };
  return [type].flat().includes('string') ? { ...schema, type: ['string', 'number', 'boolean'] } : schema;
}

/** Draft 7 is the latest that every editor knows. */
export function editorSchema(): object {
  const { definitions = {}, ...strict } = inputSchemaOf(planSchema, 'draft-7') as Schema;
  const plan = loosened(strict, '#');
  return {
    title: 'A plan for society-node',
    ...plan,
    properties: { $schema: { type: 'string', description: 'For editors. It is not read.' }, ...plan.properties },
    definitions: mapped(definitions, (schema, name) => loosened(schema, `#/definitions/${name}`)),
  };
}
