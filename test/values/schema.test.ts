/** Which schemas are accepted, and what fits them. */
import fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { z } from 'zod';
import type { Json } from '../../src/values/json.js';
import { misfitOf, type ValueSchema, valueSchemaSchema } from '../../src/values/schema.js';
import { refusalOf, times } from './support.js';

const tagged = (kind: string, more: ValueSchema) => ({ properties: { ...more, kind: { const: kind } } });

test.each<[ValueSchema, Json, Json, string]>([
  [{ type: 'integer' }, 2, 2.5, 'v: must be an integer, not 2.5'],
  [{ type: ['string', 'null'] }, null, [], 'v: must be a string or null, not a list'],
  [{ enum: ['a', { b: [1] }] }, { b: [1] }, 'c', 'v: must be one of "a", {"b":[1]}, not "c"'],
  [{ const: null }, null, 0, 'v: must be null, not 0'],
  [{ minimum: 1 }, 1, 0, 'v: must be at least 1, not 0'],
  [{ maximum: 1 }, 'no number', 2, 'v: must be at most 1, not 2'],
  [{ exclusiveMinimum: 0 }, 0.1, 0, 'v: must be more than 0, not 0'],
  [{ exclusiveMaximum: 0 }, -1, 0, 'v: must be less than 0, not 0'],
  [{ multipleOf: 0.01 }, 19.99, 19.995, 'v: must be a multiple of 0.01, not 19.995'],
  [{ maxLength: 1 }, '😀', 'ab', 'v: must have at most 1 character, not 2'],
  [{ minLength: 1 }, 'a', '', 'v: must have at least 1 character, not 0'],
  [{ pattern: '^(a+)+$' }, 'aa', 'aab', 'v: must match /^(a+)+$/, which "aab" does not'],
  [{ pattern: '^\\u00e9$' }, 'é', 'e', 'v: must match /^\\u00e9$/, which "e" does not'],
  [
    { format: 'date' },
    '2024-02-29',
    '2100-02-29',
    'v: must have the format date, as "2030-01-31" has, not "2100-02-29"',
  ],
  [{ items: { required: ['id'] } }, [{ id: null }], [{ id: 1 }, {}], 'v[1].id: is required'],
  [{ required: ['name'] }, { name: 1 }, { Name: 1 }, 'v.name: is required, and "Name" is not its name'],
  [{ required: ['toString'] }, { toString: 1 }, {}, 'v.toString: is required'],
  [{ prefixItems: [{ type: 'string' }], items: false }, ['a'], ['a', 1], 'v[1]: is not allowed'],
  [{ minItems: 2 }, [1, 2], [1], 'v: must have at least 2 items, not 1'],
  [{ maxItems: 0 }, [], [1], 'v: must have at most 0 items, not 1'],
  [
    { uniqueItems: true },
    [1, '1', [1], ['a,b'], ['a', 'b'], [], {}],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
    'v[1]: repeats item 0, and items must be unique',
  ],
  [
    { properties: { name: {} }, additionalProperties: false },
    {},
    { nmae: 1 },
    'v.nmae: is not an allowed field. Did you mean "name"?',
  ],
  [{ additionalProperties: { type: 'number' } }, { a: 1 }, { 'a\nb': true }, 'v["a b"]: must be a number, not true'],
  [{ propertyNames: { maxLength: 1 } }, { a: 1 }, { ab: 1 }, 'v.ab: its name must have at most 1 character, not 2'],
  [{ minProperties: 1 }, { a: 1 }, {}, 'v: must have at least 1 field, not 0'],
  [{ maxProperties: 0 }, {}, { a: 1 }, 'v: must have at most 0 fields, not 1'],
  [{ anyOf: [{ type: 'string' }, { type: 'null' }] }, null, 1, 'v: must be a string or null, not 1'],
  [{ anyOf: [{ type: 'null' }, { required: ['a'] }] }, null, {}, 'v.a: is required'],
  [{ anyOf: [{ const: 1 }, { const: 2 }] }, 2, 3, 'v: must be 1, not 3 (or else fit another of the alternatives)'],
  [
    { oneOf: [tagged('a', { n: { type: 'string' } }), tagged('b', { n: { minimum: 1 } })] },
    { kind: 'b', n: 1 },
    { kind: 'b', n: 0 },
    'v.n: must be at least 1, not 0',
  ],
  [{ oneOf: [{ minimum: 1 }, { maximum: 2 }] }, 3, 1, 'v: must fit just one alternative of oneOf, not 2'],
  [{ allOf: [{ minimum: 1 }, { maximum: 2 }] }, 2, 3, 'v: must be at most 2, not 3'],
  [{ not: { const: 1 } }, 2, 1, 'v: must not be 1, which fits the schema under "not"'],
  [{ $ref: '#/$defs/N', maximum: 9, $defs: { N: { maximum: 2 } } }, 2, 3, 'v: must be at most 2, not 3'],
])('%j accepts %j and refuses %j', (written, good, bad, misfit) => {
  for (const schema of [written, valueSchemaSchema.parse(written)]) {
    expect([misfitOf(schema, good, 'v'), misfitOf(schema, bad, 'v')]).toEqual([undefined, misfit]);
  }
});

test.each([
  ['time', '23:59:60.5+01:00', '24:00:00'],
  ['date-time', '2030-01-31T09:30:00.123Z', '2030-01-31T09:30:00'],
  ['duration', 'P1DT2.5S', 'P1DT'],
  ['email', "o'b+x@mail.example.org", 'a..b@example.org'],
  ['hostname', 'a-b.example', 'a-.example'],
  ['ipv4', '192.0.2.255', '192.0.2.256'],
  ['uri', 'urn:isbn:1', 'example.org/a b'],
  ['uuid', '123E4567-e89b-42d3-a456-426614174000', '123e4567e89b42d3a456426614174000'],
])('the format %s accepts %s and refuses %s', (format, good, bad) => {
  expect(misfitOf({ format }, good, 'v')).toBeUndefined();
  expect(misfitOf({ format }, bad, 'v')).toContain(`must have the format ${format}`);
});

test.each<[ValueSchema, string]>([
  [
    { items: { properties: { a: { minLenght: 1 } } } },
    'items.properties.a.minLenght: is not a supported schema keyword. Did you mean "minLength"?',
  ],
  [{ summary: { type: 'string' } }, 'summary: is not a supported schema keyword. Fields go under "properties".'],
  [{ constructor: 1 }, 'constructor: is not a supported schema keyword.'],
  [{ type: 'int' }, 'type: "int" is no type. Did you mean "integer"?'],
  [{ type: ['string', null] }, 'type: needs "null" in quotes'],
  [{ required: true }, 'required: must be a list of field names, not true'],
  [{ items: 'string' }, 'items: must be a schema, such as {"type": "string"}, not "string"'],
  [{ anyOf: [] }, 'anyOf: must be a list that is not empty'],
  [{ multipleOf: 0 }, 'multipleOf: must be a number above 0, not 0'],
  [{ format: 'phone' }, 'format: "phone" cannot be checked.'],
  [{ pattern: '(' }, 'pattern: is refused: missing closing )'],
  [{ pattern: '(?=a)' }, 'pattern: is refused: lookarounds and backreferences are not supported'],
  [{ pattern: '\\p{L}' }, 'pattern: is refused: Unicode classes'],
  [{ pattern: '(?i)[\\x{100}-\\x{ffff}]' }, 'pattern: is refused: (?i) needs a pattern of plain ASCII'],
  [{ pattern: '(abc){1000}' }, 'pattern: is refused: it repeats too much'],
  [{ pattern: '(abcdefgh)(?s){500}' }, 'pattern: is refused: it repeats too much'],
  [{ pattern: '[+-[:alpha:](abc){1000}]' }, 'pattern: is refused'],
  [{ items: { $ref: '#' } }, 'items.$ref: is recursive'],
  [{ $defs: { a: { $ref: '#/$defs/b' }, b: { $ref: '#/$defs/a' } } }, '$defs.b.$ref: is recursive'],
  [{ $ref: 'other.json' }, '$ref: must point into this schema'],
  [{ $ref: '#/$defs/Bgu1', $defs: { Bug1: {} } }, '$ref: finds no "Bgu1". Did you mean "Bug1"?'],
  [
    { properties: { name: {} }, required: ['nmae'], additionalProperties: false },
    'required.0: "nmae" is not among the properties',
  ],
])('%j is refused, and nothing fits it', (schema, refusal) => {
  expect(refusalOf(valueSchemaSchema, schema)).toContain(refusal);
  expect(misfitOf(schema, 1, 'v')).toMatch(/^v: cannot be checked, because of schema/);
});

test('references are written out, so a schema can be placed inside another', () => {
  const read = valueSchemaSchema.parse({
    $defs: { Bug: { type: 'object', title: 'Bug' } },
    items: { $ref: '#/$defs/Bug', description: 'One bug' },
  });
  expect(read).toEqual({ items: { type: 'object', title: 'Bug', description: 'One bug' } });
  expect(valueSchemaSchema.parse(read)).toEqual(read);
});

test('what zod writes is accepted, and means the same', () => {
  const bug = z.object({
    id: z.uuid(),
    seen: z.iso.datetime(),
    link: z.url().nullable(),
    count: z.int().positive().default(1),
    labels: z.record(z.string(), z.tuple([z.string(), z.number()])),
    fix: z.discriminatedUnion('kind', [
      z.object({ kind: z.literal('none') }),
      z.object({ kind: z.literal('pr'), n: z.int() }),
    ]),
  });
  const schema = valueSchemaSchema.parse(z.toJSONSchema(bug, { reused: 'ref' }));
  const good = {
    id: '123e4567-e89b-42d3-a456-426614174000',
    seen: '2030-01-31T09:30:00Z',
    link: null,
    count: 1,
    labels: { a: ['b', 1] },
    fix: { kind: 'none' },
  };
  expect(misfitOf(schema, good, 'v')).toBeUndefined();
  expect(misfitOf(schema, { ...good, fix: { kind: 'pr' } }, 'v')).toBe('v.fix.n: is required');
});

test('large honest values are checked to their end', () => {
  const properties = {
    id: { type: 'string', pattern: '^[A-Z]+-\\d+$' },
    title: { type: 'string', maxLength: 200 },
    n: { type: 'integer', minimum: 0 },
  };
  const bugs = {
    type: 'array',
    items: { type: 'object', properties, required: ['id', 'n'], additionalProperties: false },
  };
  const list = times(25_000, (n) => ({ id: `BUG-${n}`, title: 'x'.repeat(120), n }));
  const ids = times(25_000, () => '123e4567-e89b-42d3-a456-426614174000');
  expect(misfitOf(valueSchemaSchema.parse(z.toJSONSchema(z.array(z.uuid()))), ids, 'v')).toBeUndefined();
  expect(misfitOf(bugs, [...list, { id: 'A-1' }], 'v')).toBe('v[25000].n: is required');
  expect(
    misfitOf(
      { items: { type: 'number' } },
      times(2_000_000, () => 0),
      'v',
    ),
  ).toBeUndefined();
  expect(misfitOf({ uniqueItems: true }, [...times(50_000, String), '7'], 'v')).toContain('v[50000]: repeats item 7');
});

test('a pattern matches just where re2js says that it does', () => {
  const parts = [
    'a',
    'B',
    '.',
    '^',
    '$',
    '\\b',
    '\\B',
    '\\d',
    '[^a]',
    '|',
    '*',
    '+',
    '?',
    '{2}',
    '(a|)',
    '(^a)',
    '(?:B*)',
    '(?i)',
    '(?m)',
    '(?s)',
    '\\n',
  ];
  const patterns = fc.array(fc.constantFrom(...parts), { maxLength: 6 }).map((chosen) => chosen.join(''));
  const texts = fc.string({ unit: fc.constantFrom('a', 'b', 'B', '1', ' ', '\n', '😀'), maxLength: 5 });
  const agree = fc.property(patterns, texts, (pattern, text) => {
    fc.pre(valueSchemaSchema.safeParse({ pattern }).success);
    expect(misfitOf({ pattern }, text, 'v') === undefined).toBe(RE2JS.compile(pattern).test(text));
  });
  fc.assert(agree, { seed: 1, numRuns: 2_000 });
});
