/**
 * Reads CEL into a tree of only the syntax that plans may use. cel-js parses. Its evaluator is not used, because it cannot
 * count its work, and keeps integers apart from the doubles that JSON gives.
 */
import { type ASTNode, Environment, ParseError } from '@marcbachmann/cel-js';
import QuickLRU from 'quick-lru';
import { VALUE_LIMITS } from '../protocol/limits.js';
import type { Json } from './data.js';
import { FUNCTIONS, METHODS, OPERATORS, type Overload } from './functions.js';
import { choices, clip, show, suggestion } from './words.js';

const LOOPS = ['filter', 'map', 'exists', 'all', 'exists_one'] as const;
const STEP_FIELDS = ['output', 'status'] as const;

type Form =
  | { is: 'literal'; value: Json }
  /** `nearby` has the loops' variables, for which the name may be a slip. */
  | { is: 'global'; name: string; nearby: readonly string[] }
  /** A loop's variable. Its slot is the number of loops around that loop. */
  | { is: 'local'; slot: number }
  | { is: 'step'; id: string; field: (typeof STEP_FIELDS)[number] }
  | { is: 'field'; of: Expression; name: string }
  | { is: 'has'; of: Expression; name: string }
  | { is: 'index'; of: Expression; key: Expression }
  | { is: 'list'; items: Expression[] }
  | { is: 'map'; entries: [Expression, Expression][] }
  | { is: 'call'; name: string; overloads: readonly Overload[]; args: Expression[] }
  | { is: '&&' | '||'; left: Expression; right: Expression }
  | { is: 'choice'; test: Expression; yes: Expression; no: Expression }
  | {
      is: 'loop';
      name: (typeof LOOPS)[number];
      over: Expression;
      slot: number;
      test?: Expression;
      result?: Expression;
    };

export type Expression = Form & { readonly source: string };
export type ExpressionOf<Is extends Form['is']> = Expression & { is: Is };

/** Why an expression is refused before it is run. */
export class Refusal extends Error {}

interface Scope {
  readonly locals: readonly string[];
  readonly depth: number;
}

const TOO_DEEP = `The expression is nested more than ${VALUE_LIMITS.expressionDepth} levels deep.`;
const AWKWARD_STEP = /\bsteps\.(\w+(?:-\w+)+|\d\w*)/;
/** What people who know other languages write, and how CEL says it. */
const HABITS: readonly (readonly [RegExp, string])[] = [
  [/^\s*\$?\{\{|^\s*\$\{/, 'Write the expression without braces around it.'],
  [/[=!]==/, 'Compare with == and !=.'],
  [/=>/, 'Write a loop as list.filter(x, x.n > 1).'],
  [/[^=!<>]=[^=]/, 'Compare with ==.'],
  [/\s(and|or)\s|\bnot\s/, 'Write &&, || and ! for and, or and not.'],
];
const FOREIGN_NAMES = new Map(
  Object.entries({
    len: 'size',
    length: 'size',
    count: 'size',
    str: 'string',
    float: 'double',
    includes: 'contains',
    some: 'exists',
    any: 'exists',
    every: 'all',
    lower: 'lowerAscii',
    toLowerCase: 'lowerAscii',
    upper: 'upperAscii',
    toUpperCase: 'upperAscii',
    flat: 'flatten',
  }),
);

const isOneOf = <T extends string>(words: readonly T[], word: string): word is T => words.includes(word as T);

function stepHint(source: string): string | undefined {
  const id = AWKWARD_STEP.exec(source)?.[1];
  return id && `Write steps['${clip(id)}'] for an ID like that.`;
}

/** The two sides of `a.b` or `a['b']`. */
function selection(node: ASTNode): [ASTNode, string] | undefined {
  if (node.op === '.') return node.args;
  if (node.op !== '[]') return undefined;
  const [of, key] = node.args;
  return key.op === 'value' && typeof key.args === 'string' ? [of, key.args] : undefined;
}

function stepIdOf(node: ASTNode, { locals }: Scope): string | undefined {
  const [of, id] = selection(node) ?? [];
  return of?.op === 'id' && of.args === 'steps' && !locals.includes('steps') ? id : undefined;
}

function literal(value: unknown): Form {
  if (typeof value === 'object' && value !== null) throw new Refusal('Bytes and unsigned integers are not supported.');
  if (typeof value !== 'bigint') return { is: 'literal', value: value as Json };
  if (value > Number.MAX_SAFE_INTEGER) throw new Refusal(`${clip(String(value))} is too large to be exact.`);
  return { is: 'literal', value: Number(value) };
}

function variable(name: string, { locals }: Scope): Form {
  if (locals.includes(name)) return { is: 'local', slot: locals.lastIndexOf(name) };
  if (name === 'steps') throw new Refusal("Name a step as steps.ID or steps['ID'], with the ID written out.");
  return { is: 'global', name, nearby: locals };
}

function field(node: ASTNode, [of, name]: [ASTNode, string], scope: Scope): Form {
  if (stepIdOf(node, scope) !== undefined) {
    throw new Refusal(stepHint(node.input) ?? `${clip(sourceOf(node))} must be followed by .output or .status.`);
  }
  const id = stepIdOf(of, scope);
  if (id === undefined) return { is: 'field', of: convert(of, scope), name };
  if (isOneOf(STEP_FIELDS, name)) return { is: 'step', id, field: name };
  throw new Refusal(`A step has no ${show(name)}.${choices(name, STEP_FIELDS)}`);
}

function has(args: ASTNode[], scope: Scope): Form {
  const [tested, ...more] = args.map((arg) => convert(arg, scope));
  if (tested?.is === 'step') throw new Refusal("To ask whether a step ran, compare its status with 'completed'.");
  if (tested?.is !== 'field' || more.length > 0) throw new Refusal('"has" takes one field, as in has(item.id).');
  return { is: 'has', of: tested.of, name: tested.name };
}

function loop(name: (typeof LOOPS)[number], over: ASTNode, [named, ...rest]: ASTNode[], scope: Scope): Form {
  if (named?.op !== 'id' || rest.length < 1 || rest.length > (name === 'map' ? 2 : 1)) {
    throw new Refusal(`"${name}" takes a name and an expression, as in list.${name}(x, x.done).`);
  }
  const body = rest.map((node) => convert(node, { ...scope, locals: [...scope.locals, named.args] }));
  const result = name === 'map' ? body.pop() : undefined;
  return { is: 'loop', name, over: convert(over, scope), slot: scope.locals.length, test: body[0], result };
}

function call(name: string, isMethod: boolean, args: ASTNode[], scope: Scope): Form {
  const overloads = (isMethod ? METHODS : FUNCTIONS).get(name);
  if (overloads) return { is: 'call', name, overloads, args: args.map((arg) => convert(arg, scope)) };
  const [functions, methods] = [
    [...FUNCTIONS.keys(), 'has'],
    [...METHODS.keys(), ...LOOPS],
  ];
  if ((isMethod ? functions : methods).includes(name)) {
    throw new Refusal(`Write "${name}" as ${isMethod ? `${name}(x)` : `x.${name}(…)`}.`);
  }
  const ours = FOREIGN_NAMES.get(name);
  const near = ours ? suggestion(ours, [ours]) : suggestion(name, [...functions, ...methods]);
  throw new Refusal(`There is no function ${show(name)}.${near}`);
}

function formOf(node: ASTNode, scope: Scope): Form {
  const of = (child: ASTNode) => convert(child, scope);
  const selected = selection(node);
  if (selected) return field(node, selected, scope);
  switch (node.op) {
    case 'value':
      return literal(node.args);
    case 'id':
      return variable(node.args, scope);
    case '[]':
      return { is: 'index', of: of(node.args[0]), key: of(node.args[1]) };
    case 'list':
      return { is: 'list', items: node.args.map(of) };
    case 'map':
      return { is: 'map', entries: node.args.map(([key, value]) => [of(key), of(value)]) };
    case '?:':
      return { is: 'choice', test: of(node.args[0]), yes: of(node.args[1]), no: of(node.args[2]) };
    case '&&':
    case '||':
      return { is: node.op, left: of(node.args[0]), right: of(node.args[1]) };
    case 'call':
      return node.args[0] === 'has' ? has(node.args[1], scope) : call(node.args[0], false, node.args[1], scope);
    case 'rcall': {
      const [name, receiver, args] = node.args;
      return isOneOf(LOOPS, name) ? loop(name, receiver, args, scope) : call(name, true, [receiver, ...args], scope);
    }
    case '!_':
    case '-_': {
      const name = node.op === '!_' ? '!' : '-';
      return { is: 'call', name, overloads: OPERATORS[name], args: [of(node.args)] };
    }
    case '.':
    case '.?':
    case '[?]':
      throw new Refusal('Optional fields are not supported. Test with has().');
    default:
      return { is: 'call', name: node.op, overloads: OPERATORS[node.op], args: node.args.map(of) };
  }
}

const sourceOf = ({ input, start, end }: ASTNode): string => input.slice(start, end);

function convert(node: ASTNode, { locals, depth }: Scope): Expression {
  if (depth >= VALUE_LIMITS.expressionDepth) throw new Refusal(TOO_DEEP);
  // A spread would give each node a class of its own in V8, which slows every evaluation.
  return Object.assign(formOf(node, { locals, depth: depth + 1 }), { source: sourceOf(node) });
}

let environment: Environment | undefined;

function read(source: string): Expression | string {
  environment ??= new Environment({ limits: { maxDepth: VALUE_LIMITS.expressionDepth } });
  try {
    return convert(environment.parse(source).ast, { locals: [], depth: 0 });
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    if (!(error instanceof ParseError)) throw error;
    if (error.summary.includes('maxDepth')) return TOO_DEEP;
    const at = error.range?.start ?? 0;
    const place = at < source.length ? `at character ${at + 1}, ${show(source.slice(at, at + 20))}` : 'at the end';
    const hint = stepHint(source) ?? HABITS.find(([habit]) => habit.test(source))?.[1];
    return `Syntax error ${place}. ${hint ?? `${clip(error.summary, 100)}.`}`;
  }
}

const parsed = new QuickLRU<string, Expression | string>({ maxSize: 200 });

/** The tree, or why the source is refused. */
export function parseExpression(source: string): Expression | string {
  if (source.length > VALUE_LIMITS.expressionChars) {
    return `The expression is longer than ${VALUE_LIMITS.expressionChars} characters.`;
  }
  let expression = parsed.get(source);
  if (expression === undefined) {
    expression = source.trim() === '' ? 'The expression is empty.' : read(source);
    parsed.set(source, expression);
  }
  return expression;
}
