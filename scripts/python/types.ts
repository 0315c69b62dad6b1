/** Turns the JSON Schemas of the OpenAPI document into Python's typed dicts. */

export interface Schema {
  $ref?: string;
  type?: string | string[];
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  description?: string;
  default?: unknown;
  /** A type that JSON lacks, as Python writes it. */
  python?: string;
}

/** What a caller gives may be any sequence or mapping. What it gets is a list or a dict. */
export type Direction = 'input' | 'output';

const SCALARS: Record<string, string> = {
  string: 'str',
  integer: 'int',
  number: 'float',
  boolean: 'bool',
  null: 'None',
};
const KEYWORDS = new Set(
  `and as assert async await break class continue def del elif else except finally for from global if import in is
  lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);
const LINE_CHARS = 120;
/** A type that the document does not name is called after its place, unless that would be taken for another type. */
const BETTER_NAMES: Record<string, string> = { StepResult: 'StoredResult', ListStep: 'ListedStep' };

export const pascalCase = (name: string): string => name.replace(/(?:^|[^a-z\d]+)(.)/gi, (_, c) => c.toUpperCase());

export function snakeCase(name: string): string {
  const snake = name.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
  return KEYWORDS.has(snake) ? `${snake}_` : snake;
}

export function literal(value: unknown): string {
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return value === null ? 'None' : JSON.stringify(value);
}

export function docstring(paragraphs: string[], indent: string): string {
  const width = LINE_CHARS - indent.length - '""""""'.length;
  const lines = paragraphs.flatMap((paragraph) => {
    const escaped = paragraph.replace(/\\|"(?="|$)/g, '\\$&');
    return escaped.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)|\\S+`, 'g')) ?? [''];
  });
  const text = lines.map((line) => line && indent + line).join('\n');
  return `${indent}"""${text.trimStart()}${lines.length > 1 ? `\n${indent}` : ''}"""`;
}

/** Leaves out the descriptions and bounds, which make no difference to a type. */
function shapeOf(schema: Schema): unknown {
  const { $ref, type, anyOf, oneOf, items, properties, required, additionalProperties: rest, python } = schema;
  return [
    [$ref, type, schema.const, schema.enum, required, python],
    (anyOf ?? oneOf)?.map(shapeOf),
    items && shapeOf(items),
    Object.entries(properties ?? {}).map(([name, field]) => [name, shapeOf(field)]),
    typeof rest === 'object' && shapeOf(rest),
  ];
}

function singular(name: string): string {
  if (name.endsWith('theses')) return name.replace(/es$/, 'is');
  return /[^su]s$/.test(name) ? name.replace(/ies$/, 'y').replace(/s$/, '') : `${name}Item`;
}

interface Place {
  direction: Direction;
  /** What to call a typed dict that is found here. */
  name: string;
  /** The field that holds it. Fields of the same name and shape share a type. */
  field?: string;
}

export class Types {
  /** Each comes after those that it uses, unless it is a part of them. */
  readonly #definitions = new Map<string, string>();
  readonly #shapes = new Map<string, string>();
  readonly #unfinished = new Set<string>();
  readonly #byShape = new Map<string, string>();
  readonly #named = new Map<string, string>();

  /** `shared` are the schemas that stand for every copy of themselves in the document. */
  constructor(
    private readonly schemas: Record<string, Schema>,
    shared: string[],
  ) {
    for (const name of shared) this.#named.set(JSON.stringify(shapeOf(this.schema(name))), name);
  }

  get source(): string {
    return [...this.#definitions.values()].join('\n\n\n');
  }

  get names(): string[] {
    return [...this.#definitions.keys()];
  }

  schema(reference: string): Schema {
    const schema = this.schemas[reference.replace('#/components/schemas/', '')];
    if (!schema) throw new Error(`The OpenAPI document has no schema ${reference}.`);
    return schema;
  }

  acceptsNull(schema: Schema): boolean {
    if (schema.$ref) return this.acceptsNull(this.schema(schema.$ref));
    const choices = schema.anyOf ?? schema.oneOf;
    if (schema.type) return [schema.type].flat().includes('null');
    return choices?.some((choice) => this.acceptsNull(choice)) ?? !(schema.enum || 'const' in schema);
  }

  /** Defines `name` as this schema, by default the document's of that name. */
  define(name: string, direction: Direction, schema = this.schema(name)): string {
    const earlier = this.#shapes.get(name);
    const shape = JSON.stringify(shapeOf(schema));
    if (earlier === shape) return name;
    if (earlier) throw new Error(`Two types would be called ${name}. Add one to BETTER_NAMES.`);
    this.#shapes.set(name, shape);
    this.#unfinished.add(name);
    const definition = schema.properties
      ? this.#typedDict(schema, { name, direction })
      : `${name}: TypeAlias = ${this.#quoted(this.#union(schema, { name, direction }))}`;
    this.#unfinished.delete(name);
    this.#definitions.set(name, definition);
    return name;
  }

  typeOf(schema: Schema, place: Place): string {
    const named = schema.$ref?.split('/').at(-1) ?? this.#named.get(JSON.stringify(shapeOf(schema)));
    return named ? this.define(named, place.direction) : this.#union(schema, place);
  }

  #union(schema: Schema, place: Place): string {
    if (schema.python) return schema.python;
    if (schema.$ref) return this.typeOf(schema, place);
    const values = 'const' in schema ? [schema.const] : schema.enum;
    if (values) return `Literal[${values.map(literal).join(', ')}]`;
    const choices = schema.anyOf ?? schema.oneOf;
    const types =
      choices && !schema.properties
        ? choices.map((choice) => this.typeOf(choice, { ...place, name: this.#nameOfChoice(choice, choices, place) }))
        : [schema.type ?? 'any'].flat().map((type) => this.#plain(type, schema, place));
    return types.includes('Any') ? 'Any' : [...new Set(types)].join(' | ');
  }

  /** One of several objects is named after its constant, as `StepEvent` is, or else after its first field. */
  #nameOfChoice({ properties = {} }: Schema, choices: Schema[], { name, field }: Place): string {
    if (field && choices.filter((choice) => choice.properties).length < 2) return name;
    const tag = Object.values(properties).find((value) => 'const' in value)?.const;
    return typeof tag === 'string' ? pascalCase(tag) + name : name + pascalCase(Object.keys(properties)[0] ?? '');
  }

  #plain(type: string, schema: Schema, place: Place): string {
    const isInput = place.direction === 'input';
    if (type === 'array') {
      const item = this.typeOf(schema.items ?? {}, { ...place, name: singular(place.name) });
      return `${isInput ? 'Sequence' : 'list'}[${item}]`;
    }
    if (type !== 'object') return SCALARS[type] ?? 'Any';
    if (Object.keys(schema.properties ?? {}).length === 0) {
      const rest = typeof schema.additionalProperties === 'object' ? schema.additionalProperties : {};
      return `${isInput ? 'Mapping' : 'dict'}[str, ${this.typeOf(rest, { ...place, name: singular(place.name) })}]`;
    }
    const key = JSON.stringify([place.direction, place.field ?? place.name, shapeOf(schema)]);
    const name =
      this.#byShape.get(key) ?? this.#freeName(BETTER_NAMES[place.name] ?? place.name.replace(/^List(?=[A-Z])/, ''));
    this.#byShape.set(key, name);
    return this.define(name, place.direction, schema);
  }

  #freeName(name: string): string {
    const isTaken = this.#shapes.has(name) || name in this.schemas;
    return isTaken ? this.#freeName(`${name}Object`) : name;
  }

  /** A type that names one whose definition comes later is written as a string. */
  #quoted(type: string): string {
    const names = type.replace(/"[^"]*"/g, '').match(/\w+/g) ?? [];
    return names.some((name) => this.#unfinished.has(name)) ? `'${type}'` : type;
  }

  #typedDict({ properties = {}, required = [], description }: Schema, { name, direction }: Place): string {
    const fields = Object.entries(properties).map(([field, schema]) => {
      const inner = `${name.replace(/Response$/, '')}${pascalCase(field)}`;
      const type = this.#quoted(this.typeOf(schema, { direction, name: inner, field }));
      return { field, type: required.includes(field) ? type : `NotRequired[${type}]`, about: schema.description };
    });
    if (fields.some(({ field }) => KEYWORDS.has(field) || !/^[a-z]\w*$/i.test(field))) {
      const entries = fields.map(({ field, type }) => `    "${field}": ${type},\n`);
      return `${name} = TypedDict("${name}", {\n${entries.join('')}})`;
    }
    const lines = fields.flatMap(({ field, type, about }) => [
      `    ${field}: ${type}`,
      ...(about ? [docstring([about], '    ')] : []),
    ]);
    const body = [...(description ? [docstring([description], '    '), ''] : []), ...lines];
    return `class ${name}(TypedDict):\n${body.join('\n') || '    pass'}`;
  }
}
