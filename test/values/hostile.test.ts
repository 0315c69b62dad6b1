/** Whatever a peer writes is answered quickly, in one line, and the same way each time. */
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { VALUE_LIMITS } from '../../src/protocol/limits.js';
import { checkExpression } from '../../src/values/check-expression.js';
import { evaluate } from '../../src/values/evaluate.js';
import { type Json, type JsonObject, parseValue } from '../../src/values/json.js';
import { misfitOf, type ValueSchema, valueSchemaSchema } from '../../src/values/schema.js';
import { bindingsOf, nested, refusalOf, times } from './support.js';

/** Work with no bound takes many seconds. Bounded work takes up to 100 ms on a busy machine. */
const MOST_MS = 500;
const MOST_TRIES = 20;
const SEED = 16;

/** Runs the work twice or more. Processor time, at its best, is what other programs on the machine disturb least. */
function promptly<T>(work: () => T): T {
  const answers: T[] = [];
  let bestMs = Number.POSITIVE_INFINITY;
  while (answers.length < 2 || (bestMs >= MOST_MS && answers.length < MOST_TRIES)) {
    const before = process.cpuUsage();
    answers.push(work());
    const { user, system } = process.cpuUsage(before);
    bestMs = Math.min(bestMs, (user + system) / 1000);
  }
  expect(bestMs).toBeLessThan(MOST_MS);
  expect(answers[1]).toEqual(answers[0]);
  return answers[0] as T;
}

const ONE_SHORT_LINE = /^.{1,1200}$/;
const asReceived = (value: Json) => parseValue(JSON.stringify(value)) as Json;

const DATA = {
  numbers: times(500_000, (n) => n),
  few: times(1_000, (n) => n),
  objects: times(100_000, (n) => ({ id: n, tags: ['a'] })),
  words: times(300_000, (n) => `w${n}`),
  wide: Object.fromEntries(times(200_000, (n) => [`k${n}`, n])),
  text: 'a'.repeat(4_000_000),
  page: 'aÉ😀'.repeat(10_000),
  long: times(200, (n) => 'a'.repeat(20_000) + String(1000 + n)),
  deep: times(20_000, () => nested(60)),
};
const params = Object.fromEntries(Object.entries(DATA).map(([name, value]) => [name, asReceived(value)])) as JsonObject;
const NAMES = Object.keys(params);

function run(source: string): string | undefined {
  const names = { params: Object.fromEntries(NAMES.map((name) => [name, {}])), step: () => ({ output: {} }) };
  const checked = promptly(() => (checkExpression(source, names, 'any') as { fault?: string }).fault);
  const { cost, fault } = promptly(() => ({ fault: undefined, ...evaluate(source, bindingsOf(params)), value: null }));
  expect(cost).toBeLessThanOrEqual(VALUE_LIMITS.expressionCost + VALUE_LIMITS.bytes / 32);
  for (const line of [checked, fault]) if (line !== undefined) expect(line).toMatch(ONE_SHORT_LINE);
  return fault;
}

const inLoops = (body: string) => `params.few.map(i, params.few.map(j, ${body}))`;
const forgiving = (body: string) => `params.few.exists(i, params.few.exists(j, ${body}))`;

test.each([
  inLoops('params.few.map(k, k)'),
  inLoops("{'a': i, 'b': [j]}"),
  inLoops('{string(i * 1000 + j) + "k": j}'),
  ...[12, 150].map((count) => inLoops(`{${times(count, (n) => `'k${n}': j`)}}`)),
  inLoops(`{${times(12, (n) => `'${n * 1000}': j`)}}`),
  inLoops('[j].filter(k, true)'),
  inLoops('string(i / 7 + j)'),
  inLoops('1e308 % (j + 0.3)'),
  inLoops('params.objects == params.objects'),
  inLoops('params.wide == params.wide'),
  inLoops('params.deep == params.deep'),
  inLoops('-1 in params.numbers'),
  inLoops('params.long[0] in params.long.slice(1, 200)'),
  inLoops('params.wide.map(key, key)'),
  inLoops('size(params.wide)'),
  inLoops('size(params.page)'),
  inLoops("params.text.contains('aaaaaaabaaaaaaa')"),
  inLoops("params.text.contains('ab')"),
  inLoops('params.text.contains(params.long[0] + params.long[1])'),
  inLoops("params.text.split('a')"),
  inLoops("params.page.split('')"),
  inLoops("params.page.replace('a', params.page)"),
  inLoops('params.page.upperAscii()'),
  inLoops('params.page.substring(j)'),
  inLoops('params.words.join()'),
  inLoops('params.deep.flatten()'),
  inLoops("params.text.matches('(a*)*(a?){500}b')"),
  inLoops("params.page.matches('(?i)(.?k?s?){200}b')"),
  inLoops("'a'.matches('[a-z]{900}' + string(j))"),
  inLoops("'a'.matches('(?i)^\\\\W[ -~]' + string(j))"),
  inLoops(
    `'a'.matches('^${times(90, (n) => `${String.fromCodePoint(0x100 + n)}?`)
      .join('')
      .repeat(4)}$' + string(j))`,
  ),
  inLoops(`'a'.matches('(?i)${'[ -~]'.repeat(150)}' + string(j))`),
  inLoops("'a'.matches('^(?:[a-z]?){300}' + string(j) + '$')"),
  forgiving('params.wide.missing'),
  forgiving('params.wide[params.long[j % 200]]'),
  forgiving("j + 'a' > 1 || j.x || int('x') > 1"),
  forgiving("'a'.matches('(' + string(j))"),
  `['ab']${'.map(s, s + s)'.repeat(40)}`,
  `[[1]]${'.map(l, l + l)'.repeat(40)}`,
  `[1]${'.map(l, [l, l])'.repeat(40)}`,
  `[1]${".map(l, {'a': l, 'b': l})".repeat(40)}.map(l, l == l)`,
  `[1]${'.map(l, [[[[[[[[[[l]]]]]]]]]])'.repeat(40)}`,
  'params.few.map(i, params.objects)',
  'params.few.map(i, params.page)',
])('the expression %s is refused', (source) => {
  expect(run(source)).toMatch(/units of work|larger than|levels deep/);
});

const { expression } = fc.letrec<{ expression: string }>((tie) => {
  const part = tie('expression');
  const two = (...forms: string[]) =>
    fc
      .tuple(fc.constantFrom(...forms), part, part)
      .map(([form, a, b]) => form.replace(/[AB]/g, (hole) => (hole === 'A' ? a : b)));
  const lists = fc.constantFrom('few', 'numbers', 'objects', 'words', 'wide', 'long', 'deep');
  return {
    expression: fc.oneof(
      { maxDepth: 4, depthSize: 'large' },
      fc.constantFrom('x', 'x', '0', '2', "'a'", "''", 'null', 'true', ...NAMES.map((name) => `params.${name}`)),
      two('(A + B)', '(A + A)', '(A == B)', '(A in B)', '(A < B)', '(A % B)', '(A || B)', '(A != A ? A : B)', 'A[B]'),
      two('[A, B]', "{'id': A, string(x): B}", 'size(A)', 'has(A.id)', 'A.flatten()', 'A.slice(0, B)'),
      two('A.contains(B)', 'A.split(B)', 'A.join(B)', 'A.matches(B)', "A.replace('a', B)", 'A.trim()'),
      fc
        .tuple(lists, fc.constantFrom('map', 'map', 'filter', 'exists', 'all'), part)
        .map(([list, loop, body]) => `params.${list}.${loop}(x, ${body})`),
    ),
  };
});

test('any expression is answered within the bounds', () => {
  fc.assert(
    fc.property(expression, (body) => void run(`params.few.map(x, ${body})`)),
    { seed: SEED, numRuns: 100 },
  );
});

test('any text is answered within the bounds', () => {
  const unit = fc.constantFrom(
    ...'()[]{}.,:?!-\'"\\\n1u',
    'steps',
    'params',
    'has',
    'map',
    'x',
    ' in ',
    '0x',
    'r',
    'b',
    '//',
  );
  fc.assert(
    fc.property(fc.string({ unit, maxLength: 12 }), (source) => void run(source)),
    { seed: SEED, numRuns: 1_000 },
  );
});

function fit(schema: ValueSchema, value: Json): string | undefined {
  const refusal = promptly(() => refusalOf(valueSchemaSchema, schema));
  // A new object each time, so that the schema is compiled each time.
  const misfit = promptly(() => misfitOf({ ...schema }, value, 'v'));
  if (refusal) expect(misfit).toContain('cannot be checked');
  if (misfit) expect(misfit).toMatch(ONE_SHORT_LINE);
  return misfit;
}

const many = (schema: Json) => ({ allOf: times(300, () => schema) });
const doubling = Object.fromEntries(
  times(30, (n) => [`d${n}`, n === 0 ? {} : { allOf: times(2, () => ({ $ref: `#/$defs/d${n - 1}` })) }]),
);

test.each<[string, ValueSchema, keyof typeof DATA]>([
  ['references that double', { $defs: doubling, $ref: '#/$defs/d29' }, 'few'],
  ['a long text by reference', { $defs: { a: { title: 'a'.repeat(200_000) } }, ...many({ $ref: '#/$defs/a' }) }, 'few'],
  ['many patterns', { allOf: times(500, (n) => ({ pattern: `^[a-z]{900}${n}` })) }, 'few'],
  ['a slow pattern', { pattern: '(a*)*(a?){500}b' }, 'text'],
  ['many passes over a list', many({ items: { type: 'number', minimum: 0, multipleOf: 0.5 } }), 'numbers'],
  ['many alternatives', { items: { anyOf: [...times(500, () => ({ type: 'null' })), {}] } }, 'numbers'],
  [
    'nested alternatives',
    { items: times(25, () => 0).reduce<Json>((inner) => ({ not: { anyOf: [{ type: 'null' }, { not: inner }] } }), {}) },
    'numbers',
  ],
  ['many absent fields', { items: { properties: Object.fromEntries(times(1_000, (n) => [`p${n}`, {}])) } }, 'objects'],
  ['an enum of objects', { items: { not: { enum: times(5_000, () => ({ id: -1, tags: [] })) } } }, 'objects'],
  ['unique numbers', many({ uniqueItems: true }), 'numbers'],
  ['unique objects', many({ uniqueItems: true }), 'objects'],
  ['unique long strings', many({ uniqueItems: true }), 'long'],
  ['many passes over fields', many({ additionalProperties: { type: 'number' } }), 'wide'],
  ['many passes over names', many({ propertyNames: { minLength: 1 } }), 'wide'],
  ['many formats', many({ items: { not: { format: 'date-time' } } }), 'words'],
  ['many lengths', many({ minLength: 1 }), 'page'],
])('a schema with %s is refused', (_, schema, name) => {
  expect(fit(schema, params[name] as Json)).toMatch(/too much work|cannot be checked/);
});

const { schema } = fc.letrec<{ schema: JsonObject }>((tie) => {
  const part = tie('schema');
  const leaves: JsonObject[] = [
    {},
    { uniqueItems: true },
    { type: ['array', 'string'] },
    { minLength: 2 },
    { pattern: '(a|w+)*\\d$' },
    { format: 'uri' },
    { enum: [1, [[]], 'w1'] },
    { required: ['id'] },
    { maxProperties: 2 },
  ];
  return {
    schema: fc.oneof(
      { maxDepth: 4, depthSize: 'large' },
      fc.constantFrom(...leaves),
      fc
        .tuple(fc.constantFrom('items', 'items', 'not', 'additionalProperties', 'propertyNames'), part)
        .map(([key, one]) => ({ [key]: one })),
      fc
        .tuple(fc.constantFrom('anyOf', 'oneOf', 'allOf', 'prefixItems'), part, part, fc.integer({ min: 1, max: 20 }))
        .map(([key, a, b, count]) => ({ [key]: [...times(count, () => a), b] })),
    ),
  };
});

test('any schema is answered within the bounds', () => {
  const bounded = fc.property(schema, fc.constantFrom(...NAMES), (one, name) => void fit(one, params[name] as Json));
  fc.assert(bounded, { seed: SEED, numRuns: 100 });
});

test('a malformed schema is refused, and does not upset the check of an expression', () => {
  const key = fc.constantFrom(
    'type',
    'enum',
    'items',
    'prefixItems',
    'properties',
    'required',
    'anyOf',
    'allOf',
    '$ref',
    '$defs',
    'pattern',
    '__proto__',
    'a',
  );
  const values = [null, 1, true, 'object', '#/$defs/a', '#/anyOf/0', '#/anyOf/length', '[', '\\', '(?<', '\\u{'];
  const junk = fc.anything({ key, values: [fc.constantFrom(...values)], maxDepth: 3, maxKeys: 3 });
  const survives = fc.property(fc.dictionary(key, junk, { maxKeys: 2 }), (written) => {
    const item = JSON.parse(JSON.stringify(written));
    fit(item, { a: [1] });
    checkExpression(
      "item.a == 'b' || item.map(x, x.a)[0] in item",
      { params: {}, step: () => ({ output: {} }), item },
      'any',
    );
  });
  fc.assert(survives, { seed: SEED, numRuns: 1_000 });
});
