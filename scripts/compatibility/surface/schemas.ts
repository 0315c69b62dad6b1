/** The fields of a schema, at every depth, with their types, values and defaults. */
import { z } from 'zod';
import { type Fact, REQUIRES } from './surface.js';

export type Schema = z.core.JSONSchema.JSONSchema;
export type Direction = 'input' | 'output';

const variantsOf = (schema: Schema): Schema[] => (schema.anyOf ?? schema.oneOf)?.flatMap(variantsOf) ?? [schema];

function kindsOf({ type, const: only, enum: values }: Schema): string[] {
  const literals = values ?? (only === undefined ? undefined : [only]);
  return (
    literals?.map((value) => JSON.stringify(value)) ??
    [type ?? 'any'].flat().map((kind) => kind.replace('integer', 'number'))
  );
}

function* factsOfField(subject: string, name: string, field: Schema, io: Direction): Generator<Fact> {
  if (io === 'input' && field.default !== undefined) yield [subject, `${name}=${JSON.stringify(field.default)}`];
  const variants = variantsOf(field);
  for (const variant of variants) {
    for (const kind of kindsOf(variant)) yield [subject, `${name}:${kind}`];
    if (variant.items) yield* factsOfField(subject, `${name}[]`, variant.items as Schema, io);
  }
  yield* factsOfObjects(`${subject}.${name}`, variants, io);
}

/** Objects that are told apart by `type` are subjects of their own. Of others, only what all demand is required. */
function* factsOfObjects(subject: string, variants: Schema[], io: Direction): Generator<Fact> {
  const groups = new Map<string, Schema[]>();
  for (const variant of variants.filter(({ properties }) => properties)) {
    const tag = (variant.properties?.type as Schema | undefined)?.const;
    const own = tag === undefined ? subject : `${subject}<${tag}>`;
    groups.set(own, [...(groups.get(own) ?? []), variant]);
  }
  for (const [own, objects] of groups) {
    yield [own, '{}'];
    for (const [name, field] of objects.flatMap(({ properties = {} }) => Object.entries(properties))) {
      yield* factsOfField(own, name, field as Schema, io);
      if (!objects.every(({ required }) => required?.includes(name))) continue;
      yield io === 'input' ? [own + REQUIRES, name] : [own, `${name}!`];
    }
  }
}

export function* factsOfJsonSchema(subject: string, schema: Schema, io: Direction): Generator<Fact> {
  if (schema.items) yield* factsOfJsonSchema(`${subject}[]`, schema.items as Schema, io);
  else yield* factsOfObjects(subject, variantsOf(schema), io);
}

export function factsOfSchema(subject: string, schema: z.ZodType, io: Direction): Generator<Fact> {
  return factsOfJsonSchema(subject, z.toJSONSchema(schema, { io, unrepresentable: 'any' }), io);
}
