/** Finds the faults in an expression that show before it is run. */
import { VALUE_LIMITS } from '../protocol/limits.js';
import { type Kind, kindOf } from './data.js';
import { mismatch } from './functions.js';
import { ANY, Inference } from './inference.js';
import { Meter } from './meter.js';
import type { Params } from './params.js';
import { patternOf } from './pattern.js';
import type { ValueSchema } from './schema.js';
import { type Expression, type ExpressionOf, parseExpression, Refusal } from './syntax.js';
import { anyKindOf, choices, clip, listOf, show, suggestion } from './words.js';

/** What an expression may name. A schema of `{}` stands for any value. */
export interface Names {
  readonly params: Params;
  /** The schema of a step's output, or else why the expression may not read that step. */
  step(id: string): { output: ValueSchema } | { fault: string };
  /** Set inside a fan-out, where `index` is known too. */
  readonly item?: ValueSchema;
  /** Set for `until`. */
  readonly output?: ValueSchema;
  /** Set for a trigger, which sees nothing else. */
  readonly event?: ValueSchema;
}

const OF_KIND: Record<Kind, ValueSchema> = {
  null: { type: 'null' },
  boolean: { type: 'boolean' },
  number: { type: 'number' },
  string: { type: 'string' },
  array: { type: 'array' },
  object: { type: 'object' },
};
const STATUS: ValueSchema = { type: 'string', enum: ['completed', 'skipped'] };
const ONLY_IN = new Map([
  ['item', 'inside a for_each'],
  ['index', 'inside a for_each'],
  ['output', 'in until'],
]);
const COST_PER_NEAR_NAME = 20;

const listSchema = (items: ValueSchema): ValueSchema => ({ type: 'array', items });
const refusal = ({ source }: Expression, rest: string) => new Refusal(`${clip(source)} ${rest}`);

class Checker {
  readonly #names: Names;
  readonly #meter: Meter;
  readonly #infer: Inference;
  readonly #globals: Map<string, ValueSchema>;
  readonly #locals: ValueSchema[] = [];

  constructor(names: Names, meter: Meter) {
    this.#names = names;
    this.#meter = meter;
    this.#infer = new Inference(meter);
    this.#globals = new Map([['params', { type: 'object', properties: names.params, additionalProperties: false }]]);
    if (names.item) this.#globals.set('item', names.item).set('index', OF_KIND.number);
    if (names.output) this.#globals.set('output', names.output);
    if (names.event) this.#globals = new Map([['event', names.event]]);
  }

  of(expression: Expression): ValueSchema {
    switch (expression.is) {
      case 'literal':
        return OF_KIND[kindOf(expression.value)];
      case 'local':
        return this.#locals[expression.slot] ?? ANY;
      case 'global':
        return this.#global(expression);
      case 'step': {
        const step = this.#names.step(expression.id);
        if ('fault' in step) throw new Refusal(step.fault);
        return expression.field === 'status' ? STATUS : step.output;
      }
      case 'field':
        return this.#field(expression.of, expression.name);
      case 'has':
        this.#field(expression.of, expression.name);
        return OF_KIND.boolean;
      case 'index':
        return this.#index(expression);
      case 'list':
        return listSchema(this.#infer.union(expression.items.map((item) => this.of(item))));
      case 'map':
        return this.#map(expression);
      case 'call':
        return this.#call(expression);
      case '&&':
      case '||':
        this.expect(expression.left, 'boolean');
        this.expect(expression.right, 'boolean');
        return OF_KIND.boolean;
      case 'choice':
        this.expect(expression.test, 'boolean');
        return this.#infer.union([this.of(expression.yes), this.of(expression.no)]);
      case 'loop':
        return this.#loop(expression);
    }
  }

  expect(expression: Expression, ...wanted: Kind[]): ValueSchema {
    const schema = this.of(expression);
    const kinds = this.#infer.kinds(schema);
    if (!kinds || kinds.some((kind) => wanted.includes(kind))) return schema;
    throw refusal(expression, `is ${anyKindOf(kinds)}, where ${anyKindOf(wanted)} is needed.`);
  }

  #global(expression: ExpressionOf<'global'>): ValueSchema {
    const { name, nearby } = expression;
    const schema = this.#globals.get(name);
    if (schema) return schema;
    if (ONLY_IN.has(name)) throw refusal(expression, `is known only ${ONLY_IN.get(name)}.`);
    if (Object.hasOwn(this.#names.params, name))
      throw refusal(expression, `is a parameter. Write params.${clip(name)}.`);
    const near = suggestion(name, [...nearby, ...this.#globals.keys(), 'steps', 'true', 'false', 'null']);
    throw new Refusal(
      `There is no variable ${show(name)}.${near || ` If it is text, put it in quotes: '${clip(name)}'.`}`,
    );
  }

  #field(of: Expression, name: string): ValueSchema {
    const schema = this.of(of);
    const missing = (more: string) => refusal(of, `has no field ${show(name)}.${more}`);
    if (!this.#infer.mayBe('object', schema)) {
      const hint = ['length', 'size', 'count'].includes(name) ? ` Write size(${clip(of.source)}).` : '';
      throw missing(` It is ${anyKindOf(this.#infer.kinds(schema) ?? [])}.${hint}`);
    }
    const field = this.#infer.field(schema, name);
    const declared = this.#infer.fieldNames(schema);
    if (!field) throw missing(choices(name, declared));
    if (declared.includes(name)) return field;
    this.#meter.spend(COST_PER_NEAR_NAME * declared.length);
    const near = suggestion(name, declared);
    if (near) throw missing(`${near} If not, declare it in the schema.`);
    return field;
  }

  #index({ of, key }: ExpressionOf<'index'>): ValueSchema {
    const schema = this.expect(of, 'array', 'object');
    const [isList, isMap] = [this.#infer.mayBe('array', schema), this.#infer.mayBe('object', schema)];
    this.expect(key, ...(isList ? ['number' as const] : []), ...(isMap ? ['string' as const] : []));
    const at = key.is === 'literal' && typeof key.value === 'number' ? key.value : undefined;
    return this.#infer.union([
      ...(isList ? [this.#infer.items(schema, at)] : []),
      ...(isMap ? [this.#infer.field(schema) ?? ANY] : []),
    ]);
  }

  #map({ entries }: ExpressionOf<'map'>): ValueSchema {
    const properties = new Map<string, ValueSchema>();
    for (const [key, value] of entries) {
      this.expect(key, 'string');
      const schema = this.of(value);
      if (key.is !== 'literal') continue;
      if (properties.has(String(key.value))) throw refusal(key, 'is given twice as a key.');
      properties.set(String(key.value), schema);
    }
    if (properties.size < entries.length || entries.length === 0) return OF_KIND.object;
    return { type: 'object', properties: Object.fromEntries(properties), additionalProperties: false };
  }

  #call(call: ExpressionOf<'call'>): ValueSchema {
    const { name, overloads, args } = call;
    const schemas = args.map((arg) => this.of(arg));
    const kinds = schemas.map((schema) => this.#infer.kinds(schema));
    const fitting = overloads.filter(
      ({ takes }) =>
        takes.length === args.length &&
        takes.every((kind, at) => kind === 'any' || (kinds[at]?.includes(kind) ?? true)),
    );
    if (fitting.length === 0) throw new Refusal(`${clip(call.source)}: ${mismatch(name, overloads, kinds)}.`);
    this.#checkArguments(call, schemas);
    return this.#infer.union(
      fitting.map(({ gives }) => (gives === 'array' ? this.#listFrom(name, schemas) : OF_KIND[gives])),
    );
  }

  #checkArguments(call: ExpressionOf<'call'>, [first = ANY, second = ANY]: ValueSchema[]): void {
    const [left, right] = call.args;
    if (!left || !right) return;
    if (call.name === '==' || call.name === '!=') this.#compare(call, [left, first], [right, second]);
    if (call.name === 'in' && right.is === 'list') {
      for (const item of right.items) if (item.is === 'literal') this.#checkWord([left, first], item);
    }
    if (call.name === 'in' && !this.#infer.mayBe('object', second)) {
      this.#compare(call, [left, first], [right, this.#infer.items(second)]);
    }
    if (call.name === 'matches' && right.is === 'literal') {
      const pattern = patternOf(String(right.value), this.#meter);
      if (typeof pattern === 'string') throw new Refusal(`The pattern ${clip(right.source)} is refused: ${pattern}.`);
    }
  }

  /** Refuses two sides that can never be equal. Anything may be null, as a skipped step's output is. */
  #compare(whole: Expression, left: [Expression, ValueSchema], right: [Expression, ValueSchema]): void {
    const [a, b] = [this.#infer.kinds(left[1]), this.#infer.kinds(right[1])];
    const isNull = (kinds: Kind[]) => kinds.every((kind) => kind === 'null');
    if (a && b && !isNull(a) && !isNull(b) && !a.some((kind) => b.includes(kind))) {
      throw refusal(whole, `compares ${anyKindOf(a)} with ${anyKindOf(b)}, which are never equal.`);
    }
    this.#checkWord(left, right[0]);
    this.#checkWord(right, left[0]);
  }

  #checkWord([subject, schema]: [Expression, ValueSchema], word: Expression): void {
    if (word.is !== 'literal' || typeof word.value !== 'string') return;
    const words = this.#infer.words(schema);
    if (!words || words.includes(word.value)) return;
    const others = suggestion(word.value, words) || ` It is one of ${listOf(words)}.`;
    throw refusal(subject, `is never ${show(word.value)}.${others}`);
  }

  #listFrom(name: string, args: ValueSchema[]): ValueSchema {
    if (name === 'split') return listSchema(OF_KIND.string);
    const lists = name === '+' ? args : args.slice(0, 1);
    const items = this.#infer.union(lists.map((list) => this.#infer.items(list)));
    if (name !== 'flatten' || !this.#infer.mayBe('array', items)) return listSchema(items);
    const areAllLists = this.#infer.kinds(items)?.length === 1;
    return listSchema(areAllLists ? this.#infer.items(items) : ANY);
  }

  #loop({ name, over, slot, test, result }: ExpressionOf<'loop'>): ValueSchema {
    const schema = this.expect(over, 'array', 'object');
    const item = this.#infer.union([
      ...(this.#infer.mayBe('array', schema) ? [this.#infer.items(schema)] : []),
      ...(this.#infer.mayBe('object', schema) ? [OF_KIND.string] : []),
    ]);
    this.#locals[slot] = item;
    if (test) this.expect(test, 'boolean');
    if (result) return listSchema(this.of(result));
    return name === 'filter' ? listSchema(item) : OF_KIND.boolean;
  }
}

type Checked = { schema: ValueSchema } | { fault: string };

function checking(work: (meter: Meter) => ValueSchema): Checked {
  const meter = new Meter(VALUE_LIMITS.expressionCheckingCost);
  try {
    return meter.run<Checked>(
      () => ({ schema: work(meter) }),
      () => ({ fault: 'The expression takes too much work to check. Make it or its schemas simpler.' }),
    );
  } catch (error) {
    if (error instanceof Refusal) return { fault: error.message };
    throw error;
  }
}

/**
 * `schema` is what is known of the expression's value. It shares its parts and may be huge when written out, so it is for
 * checking other expressions and not for storing. Where an array is expected, its `items` is the schema of any item.
 */
export function checkExpression(source: string, names: Names, expected: 'boolean' | 'array' | 'any'): Checked {
  const expression = parseExpression(source);
  if (typeof expression === 'string') return { fault: expression };
  return checking((meter) => {
    const checker = new Checker(names, meter);
    if (expected === 'any') return checker.of(expression);
    const schema = checker.expect(expression, expected);
    return expected === 'array' ? listSchema(new Inference(meter).items(schema)) : OF_KIND.boolean;
  });
}
