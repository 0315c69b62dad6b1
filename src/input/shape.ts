import { z } from 'zod';
import { jsonObjectSchema, jsonSchema } from '../values/json.js';
import { paramsSchema } from '../values/params.js';
import { valueSchemaSchema } from '../values/schema.js';

/** The part of JSON Schema that says what type a value has. */
export interface Shape {
  readonly type?: string | readonly string[];
  readonly enum?: readonly unknown[];
  readonly const?: unknown;
  readonly maxLength?: number;
  readonly anyOf?: readonly Shape[];
  readonly items?: Shape;
  readonly properties?: Readonly<Record<string, Shape>>;
  readonly additionalProperties?: Shape | false;
  /** Set where the user's own JSON goes: any value, one JSON Schema, or a schema for each name. */
  readonly holds?: 'data' | 'schema' | 'schemas';
}

const HOLDERS = new Map<unknown, Shape['holds']>([
  [jsonSchema, 'data'],
  [jsonObjectSchema, 'data'],
  [valueSchemaSchema, 'schema'],
  [paramsSchema, 'schemas'],
]);

/** The JSON Schema of what `schema` takes, with `holds` where that is the user's own JSON. */
export function inputSchemaOf(schema: z.ZodType, target?: 'draft-7'): z.core.JSONSchema.BaseSchema {
  return z.toJSONSchema(schema, {
    ...(target && { target }),
    io: 'input',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema: described }) {
      const holds = HOLDERS.get(zodSchema) ?? (zodSchema._zod.def.type === 'unknown' ? 'data' : undefined);
      if (holds && (HOLDERS.has(zodSchema) || !described.holds)) described.holds = holds;
    },
  });
}

type Node = Record<string, unknown>;

/** Gives each `$ref` the keywords of its target, so that a schema which refers to itself becomes a circle of objects. */
function linked(root: Node): Shape {
  const nodes = [root];
  for (const node of nodes)
    for (const part of Object.values(node)) if (typeof part === 'object' && part !== null) nodes.push(part as Node);
  function targetOf(node: Node): Node {
    if (typeof node.$ref !== 'string') return node;
    const keys = node.$ref.split('/').slice(1);
    return targetOf(keys.reduce((parent, key) => parent[key] as Node, root));
  }
  for (const node of nodes) Object.assign(node, targetOf(node));
  return root;
}

const shapes = new WeakMap<z.ZodType, Shape>();

export function shapeOf(schema: z.ZodType): Shape {
  const shape = shapes.get(schema) ?? linked(inputSchemaOf(schema));
  shapes.set(schema, shape);
  return shape;
}
