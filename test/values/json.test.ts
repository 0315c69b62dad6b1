/** Values as callers give them, and the parameters of a plan. */
import { runInNewContext } from 'node:vm';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { sizeOf } from '../../src/values/data.js';
import { jsonObjectSchema, jsonSchema, parseValue } from '../../src/values/json.js';
import { bindParams, paramsSchema } from '../../src/values/params.js';
import { valueSchemaSchema } from '../../src/values/schema.js';
import { nested, refusalOf, times } from './support.js';

const cycle: Record<string, unknown> = {};
cycle.list = [cycle];

test.each<[unknown, string]>([
  [{ a: [1, undefined] }, 'a.1: must be JSON, which has no undefined'],
  [{ a: new Array(1) }, 'a.0: must be JSON, which has no undefined'],
  [{ a: Number.NaN }, 'a: must be JSON, which has no NaN'],
  [[-1 / 0], '0: must be JSON, which has no -Infinity'],
  [{ a: 1n }, 'a: must be JSON, which has no bigint'],
  [{ a: () => 1 }, 'a: must be JSON, which has no function'],
  [{ a: new Map() }, 'a: must be JSON, which has no Map'],
  [{ a: new Uint8Array(1) }, 'a: must be JSON, which has no Uint8Array'],
  [{ a: new Date(Number.NaN) }, 'a: is an invalid date'],
  [{ a: cycle }, 'a.list.0: contains itself'],
  [nested(65), '0: is nested more than 64 levels deep'],
  [nested(100_000), '0: is nested more than 64 levels deep'],
  [times(40, () => 0).reduce<unknown>((half) => [half, half], 0), ': is larger than 4 MiB'],
  [undefined, ': is required'],
])('a value that is not JSON is refused at its path (%#)', (value, refusal) => {
  expect(refusalOf(jsonSchema, value)).toBe(refusal);
});

test('a value is copied as JSON would carry it', () => {
  const given = {
    gone: undefined,
    at: new Date(0),
    zero: -0,
    deep: nested(63),
    other: runInNewContext('({ a: [1] })'),
  };
  const read = jsonObjectSchema.parse(given);
  expect(read).toStrictEqual(JSON.parse(JSON.stringify(given)));
  expect(read.deep).not.toBe(given.deep);
  expect(refusalOf(jsonObjectSchema, [])).toBe(': must be an object, not a list');
});

test('keys that are numbers take little memory', () => {
  const given = JSON.parse(`[${times(2, () => '{"1000":1,"1073741824":2,"7":3}')},{"1073741824":1,"2000000000":2}]`);
  const sparse = JSON.parse(`[${times(20_000, () => '{"1000":1}')}]`);
  const before = process.memoryUsage().heapUsed;
  const read = jsonSchema.parse(sparse);
  expect(process.memoryUsage().heapUsed - before).toBeLessThan(50e6);
  expect(JSON.stringify([read, jsonSchema.parse(given)])).toBe(JSON.stringify([sparse, given]));
});

test('a field named __proto__ stays data', () => {
  const text = '{"__proto__":{"admin":true}}';
  const read = z.object({ args: jsonSchema }).parse({ args: JSON.parse(text) }).args;
  expect(JSON.stringify(read)).toBe(text);
  expect(Object.getPrototypeOf(read)).toBe(Object.prototype);
});

test.each(['input', 'output'] as const)('the zod schemas are described plainly as %s', (io) => {
  const all = z.object({
    a: jsonSchema,
    b: jsonObjectSchema.optional(),
    c: valueSchemaSchema.describe('C'),
    d: paramsSchema,
  });
  expect(z.toJSONSchema(all, { io }).properties).toEqual({
    a: {},
    b: { type: 'object' },
    c: { type: 'object', description: 'C' },
    d: { type: 'object' },
  });
});

test('text is read only if it is JSON within the limits', () => {
  expect(parseValue(' {"a": [null]} ')).toEqual({ a: [null] });
  expect(parseValue(JSON.stringify(nested(64)))).toEqual(nested(64));
  const bad = ['', '{a: 1}', '1e999', '{"a": [-1e999]}', JSON.stringify(nested(65)), '['.repeat(1e5) + ']'.repeat(1e5)];
  expect(bad.map(parseValue)).toEqual(bad.map(() => undefined));
});

test('the size of a value is that of its JSON text, also when it is cached', () => {
  const sizes = fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
    const value = times(130, () => JSON.parse(text));
    const bytes = Buffer.byteLength(JSON.stringify(value));
    expect([sizeOf(value, bytes - 1), sizeOf(value, bytes), sizeOf([value, value])]).toEqual([
      'large',
      bytes,
      2 * bytes + 3,
    ]);
  });
  fc.assert(sizes, { seed: 1 });
});

test.each([
  [{ 'my-repo': {} }, 'my-repo: must be named with up to 200 letters, digits and "_", and no digit first'],
  [{ in: {} }, 'in: is a reserved word, and cannot name a parameter'],
  [{ repo: 'string' }, 'repo: must be a schema, such as {"type": "string"}, not "string"'],
  [{ repo: { tpye: 'string' } }, 'repo.tpye: is not a supported schema keyword. Did you mean "type"?'],
  [{ limit: { type: 'integer', default: '20' } }, 'limit.default: must be an integer, not "20"'],
])('the parameters %j are refused', (params, refusal) => {
  expect(refusalOf(paramsSchema, params)).toBe(refusal);
});

test('parameters are bound to values and defaults', () => {
  const params = paramsSchema.parse({ repo: { type: 'string' }, limit: { type: ['integer', 'null'], default: 20 } });
  expect(bindParams(params, { repo: 'a' })).toEqual({ values: { repo: 'a', limit: 20 } });
  expect(bindParams(params, { repo: 'a', limit: null })).toEqual({ values: { repo: 'a', limit: null } });
  expect(bindParams(params, {})).toEqual({ fault: 'params.repo: is required' });
  expect(bindParams(params, { repo: 1 })).toEqual({ fault: 'params.repo: must be a string, not 1' });
  expect(bindParams(params, { rpeo: 'a' })).toEqual({ fault: 'params.rpeo: is not a parameter. Did you mean "repo"?' });
  expect(bindParams(params, { repo: 'é'.repeat(2 ** 21) })).toEqual({ fault: 'params: is larger than 4 MiB' });
  expect(bindParams(paramsSchema.parse({ toString: {} }), {})).toEqual({ fault: 'params.toString: is required' });
});
