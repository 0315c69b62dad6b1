/** What expressions give, and which are refused before they run. */
import { expect, test, vi } from 'vitest';
import { checkExpression, type Names } from '../../src/values/check-expression.js';
import { evaluate } from '../../src/values/evaluate.js';
import type { Json } from '../../src/values/json.js';
import { bindingsOf, times } from './support.js';

const bug = {
  type: 'object',
  required: ['id'],
  properties: { severity: { enum: ['high', 'low'] }, n: { type: 'integer' } },
};
const closed = { type: 'object', properties: { ok: { type: 'boolean' } }, additionalProperties: false };
const outputs = new Map(
  Object.entries({ list: { type: 'array', items: bug }, 'my-id': { anyOf: [closed, { type: 'null' }] }, any: {} }),
);
const names: Names = {
  params: { limit: { type: 'integer' }, repo: { type: 'string' }, data: {} },
  step: (id) => {
    const output = outputs.get(id);
    return output ? { output } : { fault: `No step ${id}.` };
  },
  item: bug,
};

const bugs: Json[] = [
  { id: 1, severity: 'high' },
  { id: 2, severity: 'low', n: 5 },
];
const bindings = bindingsOf(
  { limit: 1, repo: 'a/b', data: { text: 'three', b: null } },
  {
    item: { value: { id: 7, n: 3 }, index: 4 },
    step: (id) => ({
      status: id === 'my-id' ? 'skipped' : 'completed',
      output: () => (id === 'list' ? bugs : undefined),
    }),
  },
);

test.each<[string, Json]>([
  ['[item.n + 1, index % 2 == 0, item.n % 2, item.n == 3, item.n == 3.0, -item.n * 2]', [4, true, 1, true, true, -6]],
  ['[7 / 2, item.n / 2, int(7 / 2), int(-0.5), int("12"), double("1.5")]', [3.5, 1.5, 3, 0, 12, 1.5]],
  ['size(steps.list.output) > params.limit', true],
  ['steps.list.output[params.limit].id', 2],
  ['[3 in [1, item.n], "b" in params.data, "toString" in params.data]', [true, true, false]],
  ['string(item.id) + "-" + string(1.5) + string(true)', '7-1.5true'],
  ["steps.list.output.filter(bug, bug.severity == 'high').map(bug, bug.id)", [1]],
  ['steps.list.output.map(bug, has(bug.n), bug.n)', [5]],
  ['[1, 2].map(x, [10, 20].map(y, x + y) + [x].map(x, x * 2) + [x]).flatten()', [11, 21, 2, 1, 12, 22, 4, 2]],
  [
    '[[1, 2].exists_one(x, x > 1), [1, 2].exists_one(x, x > 0), [].all(x, false), [].exists(x, true)]',
    [true, false, true, false],
  ],
  ['params.data.map(key, key)', ['b', 'text']],
  ['[1].map(steps, steps + 1)', [2]],
  ["[steps['my-id'].status, steps['my-id'].output, has(steps['my-id'].output.ok)]", ['skipped', null, false]],
  ['[steps.list.output.exists(bug, bug.n > 1), params.data.no || true, params.data.no && false]', [true, true, false]],
  ["{'a': [1, {}], 'b': null} == {'b': null, 'a': [1.0, {}]}", true],
  ["{'__proto__': 1, params.repo: 'x'}", JSON.parse('{"__proto__": 1, "a/b": "x"}')],
  ["item.n >= 3 ? 'a' < 'b' : 1 / 0", true],
  [
    "[size('a😀'), 'a😀b'.indexOf('b'), 'a😀b'.substring(1, 2), 'ab'.substring(1), 'ab'.substring(0, 9)]",
    [2, 2, '😀', 'b', 'ab'],
  ],
  ["['Éa'.upperAscii(), 'ÉA'.lowerAscii(), ' a '.trim(), 'a.b'.replace('.', '$&')]", ['ÉA', 'Éa', 'a', 'a$&b']],
  ["params.repo.split('/').join('+') + ['x', 'y'].join()", 'a+bxy'],
  ["[params.repo.contains('/'), params.repo.startsWith('b'), params.repo.endsWith('b')]", [true, false, true]],
  ["params.repo.matches(r'^\\w/\\w$')", true],
  ['[1, 2, 3].slice(1, 10)', [2, 3]],
])('%s is %j', (source, value) => {
  expect(checkExpression(source, names, 'any')).toHaveProperty('schema');
  expect(evaluate(source, bindings)).toStrictEqual({ cost: expect.any(Number), value });
});

test.each([
  ['1 + 1 / 0', '1 / 0: division by zero'],
  ['9007199254740991 + 2', '9007199254740991 + 2: the number is too large to be exact'],
  ['1e308 * 10', '1e308 * 10: the number is too large to be exact'],
  ['params.data.txet', 'params.data.txet: there is no field "txet". Did you mean "text"?'],
  ['params.data.constructor', 'params.data.constructor: there is no field "constructor". Test for it with has().'],
  ["steps['my-id'].output.ok", `steps['my-id'].output.ok: null has no field "ok"`],
  ['[1, 2][1 / 2]', "[1, 2][1 / 2]: a list's index must be a whole number, not 0.5"],
  ['[1, 2][-1]', '[1, 2][-1]: a list of 2 has no item -1'],
  [
    'params.data.text > 1',
    'params.data.text > 1: ">" takes a number and a number, or a string and a string, but was given a string and a number',
  ],
  ['[1].filter(x, params.data.b)', 'params.data.b: must be true or false, not null'],
  ['steps.list.output.all(bug, bug.n > 1)', 'bug.n: there is no field "n". Test for it with has().'],
  ["int('')", `int(''): "" is not a number`],
  ['steps.any.output', 'steps.any.output: is larger than 4 MiB'],
])('%s fails when it is run', (source, fault) => {
  expect(evaluate(source, bindings)).toEqual({ cost: expect.any(Number), fault });
});

test.each(
  [
    ['', 'The expression is empty.'],
    ['item.n >', 'Syntax error at the end.'],
    ['item.n = 3', 'Syntax error at character 8, "= 3". Compare with ==.'],
    ['true and false', 'Write &&, || and !'],
    ['len(params.repo)', 'There is no function "len". Did you mean "size"?'],
    ["params.repo.startswith('a')", 'Did you mean "startsWith"?'],
    ["timestamp('2030-01-01T00:00:00Z')", 'There is no function "timestamp".'],
    ['cel.bind(x, 1, x)', 'There is no function "bind".'],
    ["b'a'", 'Bytes and unsigned integers are not supported.'],
    ['9007199254740993', 'is too large to be exact.'],
    ['parms.limit', 'There is no variable "parms". Did you mean "params"?'],
    ['limit', 'limit is a parameter. Write params.limit.'],
    ['output', 'output is known only in until.'],
    ['steps.list.output.map(bugs, bug.id)', 'Did you mean "bugs"?'],
    ['params.limt', 'params has no field "limt". Did you mean "limit"?'],
    ["has(params['zzz'])", 'params has no field "zzz". There are "limit", "repo", "data".'],
    ['steps.list.outptu', 'A step has no "outptu". Did you mean "output"?'],
    ['steps.gone.output', 'No step gone.'],
    ['steps.my-id.output', "Write steps['my-id']"],
    ['steps.2nd.output', "Write steps['2nd']"],
    ['size(steps)', 'Name a step as steps.ID'],
    ['steps[params.repo].output', 'Name a step as steps.ID'],
    ['steps.list', 'steps.list must be followed by .output or .status.'],
    ['has(steps.list.output)', 'compare its status'],
    ["steps.list.status == 'complete'", 'steps.list.status is never "complete". Did you mean "completed"?'],
    ["'failed' != steps.list.status", 'It is one of "completed", "skipped".'],
    ["steps.list.status in ['completed', 'skiped']", 'Did you mean "skipped"?'],
    ["item.severity == 'hihg'", 'Did you mean "high"?'],
    ['item.severty', 'item has no field "severty". Did you mean "severity"?'],
    ['steps.list.output.filter(b, true).slice(0, 1).map(b, {"b": b})[0].b.Id', 'Did you mean "id"?'],
    ["steps['my-id'].output.unrelated", 'has no field "unrelated". There is "ok".'],
    ['steps.list.output.length', 'It is a list. Write size(steps.list.output).'],
    ["params.limit == '1'", 'compares a number with a string, which are never equal.'],
    ["'n' + params.limit", 'but was given a string and a number.'],
    ['params.limit && true', 'params.limit is a number, where a boolean is needed.'],
    ["params.repo.matches('(')", 'is refused: missing closing )'],
    [`${'('.repeat(900)}1${')'.repeat(900)}`, 'nested more than 64 levels deep'],
    [`${'!'.repeat(1990)}true`, 'nested more than 64 levels deep'],
    [`'${'a'.repeat(2000)}'`, 'longer than 2000 characters'],
  ].map(([source = '', fault = '']) => ({ source, fault })),
)('$source is refused when it is read', ({ source, fault }) => {
  expect(checkExpression(source, names, 'any')).toEqual({ fault: expect.stringContaining(fault) });
});

test('the kind of the result is checked, and a list keeps the schema of its items', () => {
  expect(checkExpression('steps.list.output', names, 'boolean')).toEqual({
    fault: 'steps.list.output is a list, where a boolean is needed.',
  });
  expect(checkExpression('params.repo', names, 'array')).toEqual({
    fault: 'params.repo is a string, where a list is needed.',
  });
  expect(checkExpression('steps.list.output.filter(b, b.n > 1)', names, 'array')).toEqual({
    schema: { type: 'array', items: bug },
  });
  expect(checkExpression('item.undeclared', names, 'array')).toEqual({ schema: { type: 'array', items: {} } });
});

test('a binding is read once, and only if it is named', () => {
  const [params, output] = [vi.fn(() => ({})), vi.fn(() => 1)];
  const step = () => ({ status: 'completed', output });
  expect(evaluate('[1, 2].map(x, steps.a.output + steps.a.output)', { params, step })).toMatchObject({ value: [2, 2] });
  expect([params.mock.calls.length, output.mock.calls.length]).toEqual([0, 1]);
});

test('honest work on large values is within the limit, and a look-up costs the same as on small ones', () => {
  const big = times(25_000, (n) => ({ id: `BUG-${n}`, n, title: 'x'.repeat(100) }));
  const large = bindingsOf({ big, some: times(300, (n) => n) }, { item: { value: null, index: 24_999 } });
  expect(evaluate("size(params.big.filter(b, b.n % 2 == 0 && b.id.startsWith('BUG')))", large)).toMatchObject({
    value: 12_500,
  });
  expect(
    evaluate("params.big.map(b, {'id': b.id, 'next': b.n + 1, 'title': b.title, 'n': b.n, 'open': true})", large),
  ).toHaveProperty('value.length', 25_000);
  expect(evaluate('params.some.filter(a, params.some.exists(b, a == b * 2))', large)).toHaveProperty(
    'value.length',
    150,
  );
  expect(evaluate('params.big[index].n', large)).toEqual({ cost: 5, value: 24_999 });
  expect(evaluate('[params.big, params.big]', large)).toMatchObject({
    fault: "The expression's value is larger than 4 MiB.",
  });
});
