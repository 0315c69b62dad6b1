/** Runs an expression. Every member gets the same answer at the same cost, whatever its machine. */
import { VALUE_LIMITS } from '../protocol/limits.js';
import { fieldOf, isObject, keysOf, kindOf, mayBeIndex, setField, sizeOf, sortedKeysOf } from './data.js';
import { accepts, Failure, longKey, mismatch, type Outcome } from './functions.js';
import type { Json, JsonObject } from './json.js';
import { Meter } from './meter.js';
import { type Expression, type ExpressionOf, parseExpression } from './syntax.js';
import { clip, OVER_LIMIT, show, suggestion } from './words.js';

/** Read only when the expression names them, and never changed. */
export interface Bindings {
  params(): JsonObject;
  /** Undefined if the expression may not read that step. `output` is undefined if it is over the size limit. */
  step(id: string): { readonly status: string; output(): Json | undefined } | undefined;
  readonly item?: { readonly value: Json; readonly index: number };
  readonly output?: () => Json | undefined;
  readonly event?: JsonObject;
}

/** `result` is for each byte of the value, which is measured outside the limit because its size bounds that work. */
const COST = { failure: 4, container: 6, entry: 2, entryOfMany: 10, computedKey: 100, result: 1 / 32 } as const;
/** The engine keeps an object with more fields as a hash table, which is slower to build. */
const FEW_ENTRIES = 12;
const TOO_COSTLY = `The expression takes more than ${VALUE_LIMITS.expressionCost} units of work. Loop over less data.`;

const failure = (reason: () => string) => new Failure(reason);
const orTooLarge = (value: Json | undefined): Outcome =>
  value === undefined ? failure(() => OVER_LIMIT.large) : value;

function select(of: Json, name: string): Outcome {
  if (!isObject(of)) return failure(() => `${show(of)} has no field ${show(name)}`);
  const value = fieldOf(of, name);
  if (value !== undefined) return value;
  return failure(() => `there is no field ${show(name)}.${suggestion(name, keysOf(of)) || ' Test for it with has().'}`);
}

function itemAt(list: Json[], at: Json): Outcome {
  if (typeof at !== 'number' || !Number.isInteger(at)) {
    return failure(() => `a list's index must be a whole number, not ${show(at)}`);
  }
  return at >= 0 && at < list.length ? (list[at] as Json) : failure(() => `a list of ${list.length} has no item ${at}`);
}

class Evaluation {
  readonly #bindings: Bindings;
  readonly #meter: Meter;
  readonly #locals: Json[] = [];
  /** The bindings that have been read, as a caller may work hard for each. */
  #read: Map<Expression | string, Outcome> | undefined;

  constructor(bindings: Bindings, meter: Meter) {
    this.#bindings = bindings;
    this.#meter = meter;
  }

  of(expression: Expression): Outcome {
    this.#meter.spend(1);
    return this.#placed(this.#outcomeOf(expression), expression);
  }

  #placed<T extends Outcome>(outcome: T, { source }: Expression): T {
    if (outcome instanceof Failure && outcome.where === undefined) {
      this.#meter.spend(COST.failure);
      outcome.where = source;
    }
    return outcome;
  }

  #outcomeOf(expression: Expression): Outcome {
    switch (expression.is) {
      case 'literal':
        return expression.value;
      case 'local':
        return this.#locals[expression.slot] as Json;
      case 'global':
        return this.#global(expression.name);
      case 'step':
        return this.#step(expression);
      case 'field': {
        const of = this.of(expression.of);
        return of instanceof Failure ? of : select(of, expression.name);
      }
      case 'has':
        return this.#has(expression);
      case 'index':
        return this.#index(expression);
      case 'list':
        return this.#list(expression.items);
      case 'map':
        return this.#map(expression);
      case 'call':
        return this.#call(expression);
      case '&&':
      case '||':
        return this.#logic(expression);
      case 'choice': {
        const test = this.#test(expression.test);
        return test instanceof Failure ? test : this.of(test ? expression.yes : expression.no);
      }
      case 'loop':
        return this.#loop(expression);
    }
  }

  #once(key: Expression | string, read: () => Outcome): Outcome {
    this.#read ??= new Map();
    if (!this.#read.has(key)) this.#read.set(key, read());
    return this.#read.get(key) as Outcome;
  }

  #global(name: string): Outcome {
    const { item, output, event } = this.#bindings;
    if (name === 'event' && event) return event;
    if (name === 'item' && item) return item.value;
    if (name === 'index' && item) return item.index;
    if (name === 'params') return this.#once(name, () => this.#bindings.params());
    if (name === 'output' && output) return this.#once(name, () => orTooLarge(output()));
    return failure(() => 'is not known here');
  }

  #step(expression: ExpressionOf<'step'>): Outcome {
    const { id, field } = expression;
    const read = (): Outcome => {
      const step = this.#bindings.step(id);
      if (!step) return failure(() => `the step ${show(id)} cannot be read from here`);
      if (field === 'status') return step.status;
      return step.status === 'skipped' ? null : orTooLarge(step.output());
    };
    return this.#once(expression, () => this.#once(`${field} of ${id}`, read));
  }

  #has({ of, name }: ExpressionOf<'has'>): Outcome {
    const value = this.of(of);
    if (value instanceof Failure) return value;
    if (isObject(value)) return Object.hasOwn(value, name);
    return value === null ? false : select(value, name);
  }

  #index(expression: ExpressionOf<'index'>): Outcome {
    const of = this.of(expression.of);
    if (of instanceof Failure) return of;
    const key = this.of(expression.key);
    if (key instanceof Failure) return key;
    if (Array.isArray(of)) return itemAt(of, key);
    if (typeof key === 'string') return longKey(key, this.#meter) ?? select(of, key);
    return failure(() => `${show(of)} cannot be indexed by ${show(key)}`);
  }

  #list(items: readonly Expression[]): Outcome {
    this.#meter.spend(COST.container);
    // A list that grows by pushing keeps room for 17 items, which a loop would waste in each round.
    const list = new Array<Json>(items.length);
    for (let at = 0; at < items.length; at++) {
      const value = this.of(items[at] as Expression);
      if (value instanceof Failure) return value;
      list[at] = value;
    }
    return list;
  }

  #map({ entries }: ExpressionOf<'map'>): Outcome {
    this.#meter.spend(COST.container + entries.length * (entries.length > FEW_ENTRIES ? COST.entryOfMany : COST.entry));
    const map: JsonObject = {};
    for (const [keyExpression, valueExpression] of entries) {
      const key = keyExpression.is === 'literal' ? keyExpression.value : this.of(keyExpression);
      if (key instanceof Failure) return key;
      if (typeof key !== 'string') return failure(() => `a key must be a string, not ${show(key)}`);
      if (keyExpression.is !== 'literal' || mayBeIndex(key)) {
        // The engine makes a class for each new name, and a hash table for keys that are numbers.
        this.#meter.spend(COST.computedKey);
        const tooLong = longKey(key, this.#meter);
        if (tooLong) return tooLong;
      }
      if (Object.hasOwn(map, key)) return failure(() => `the key ${show(key)} is given twice`);
      const value = this.of(valueExpression);
      if (value instanceof Failure) return value;
      setField(map, key, value);
    }
    return map;
  }

  #call({ name, overloads, args }: ExpressionOf<'call'>): Outcome {
    const a = args[0] ? this.of(args[0]) : null;
    if (a instanceof Failure) return a;
    const b = args[1] ? this.of(args[1]) : null;
    if (b instanceof Failure) return b;
    const c = args[2] ? this.of(args[2]) : null;
    if (c instanceof Failure) return c;
    for (const { takes, run } of overloads) {
      const fits = takes.length === args.length && accepts(takes[0], a) && accepts(takes[1], b) && accepts(takes[2], c);
      if (fits) return run(this.#meter, a, b, c);
    }
    return failure(() =>
      mismatch(
        name,
        overloads,
        [a, b, c].slice(0, args.length).map((arg) => [kindOf(arg)]),
      ),
    );
  }

  #test(expression: Expression): boolean | Failure {
    const value = this.of(expression);
    if (typeof value === 'boolean' || value instanceof Failure) return value;
    return this.#placed(
      failure(() => `must be true or false, not ${show(value)}`),
      expression,
    );
  }

  /** As CEL has it, a side that decides the answer outweighs a failure on the other. */
  #logic({ is, left, right }: ExpressionOf<'&&' | '||'>): Outcome {
    const decisive = is === '||';
    const first = this.#test(left);
    if (first === decisive) return first;
    const second = this.#test(right);
    return second !== decisive && first instanceof Failure ? first : second;
  }

  #loop(loop: ExpressionOf<'loop'>): Outcome {
    const over = this.of(loop.over);
    if (over instanceof Failure) return over;
    const items = isObject(over) ? sortedKeysOf(over, this.#meter) : over;
    if (!Array.isArray(items)) return failure(() => `"${loop.name}" takes a list or an object, not ${show(over)}`);
    if (loop.name === 'exists' || loop.name === 'all') return this.#search(loop, items);

    this.#meter.spend(COST.container);
    const kept: Json[] = [];
    for (const item of items) {
      this.#locals[loop.slot] = item;
      const passes = loop.test ? this.#test(loop.test) : true;
      if (passes instanceof Failure) return passes;
      if (!passes) continue;
      const value = loop.result ? this.of(loop.result) : item;
      if (value instanceof Failure) return value;
      this.#meter.spend(1);
      kept.push(value);
    }
    return loop.name === 'exists_one' ? kept.length === 1 : kept;
  }

  #search({ name, slot, test }: ExpressionOf<'loop'>, items: readonly Json[]): Outcome {
    const decisive = name === 'exists';
    let failed: Failure | undefined;
    for (const item of items) {
      this.#locals[slot] = item;
      const passes = this.#test(test as Expression);
      if (passes === decisive) return passes;
      if (passes instanceof Failure) failed ??= passes;
    }
    return failed ?? !decisive;
  }
}

/** A unit of `cost` is roughly one value visited. It never throws. The value may share parts with the bindings. */
export function evaluate(source: string, bindings: Bindings): { cost: number } & ({ value: Json } | { fault: string }) {
  const expression = parseExpression(source);
  if (typeof expression === 'string') return { cost: 1, fault: expression };
  const meter = new Meter(VALUE_LIMITS.expressionCost);
  const value = meter.run<Outcome | undefined>(
    () => new Evaluation(bindings, meter).of(expression),
    () => undefined,
  );
  if (value === undefined) return { cost: meter.spent, fault: TOO_COSTLY };
  if (value instanceof Failure)
    return { cost: meter.spent, fault: `${clip(value.where ?? source)}: ${value.reason()}` };
  const size = sizeOf(value);
  const cost = meter.spent + Math.floor(COST.result * (typeof size === 'number' ? size : VALUE_LIMITS.bytes));
  return typeof size === 'number' ? { cost, value } : { cost, fault: `The expression's value ${OVER_LIMIT[size]}.` };
}
