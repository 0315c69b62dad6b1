/** A program that was written against any release keeps working in this one. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { presentSurface, RECORD } from '../../scripts/compatibility/surface/present.js';
import { factsOfSchema } from '../../scripts/compatibility/surface/schemas.js';
import { compare, readSurface, surfaceOf } from '../../scripts/compatibility/surface/surface.js';
import { createClient } from '../../src/operations/client.js';

const present = await presentSurface();
const { broken, unrecorded } = compare(readSurface(readFileSync(RECORD, 'utf8')), present);

test('nothing public has gone, and nothing more is required', () => {
  expect(broken, 'These would break programs. Undo them: see docs/compatibility.md').toEqual([]);
});

test('everything public is recorded', () => {
  expect(unrecorded, 'If these are to be kept for good, record them with "npm run compat:surface"').toEqual([]);
});

test('the package and a client have what is declared, and nothing else', () => {
  const script = "console.log(Object.keys(await import('society-node')).join())";
  const options = { cwd: new URL('../..', import.meta.url), encoding: 'utf8' } as const;
  const exported = execFileSync(process.execPath, ['--input-type=module', '--eval', script], options);
  expect(new Set(exported.trim().split(','))).toEqual(present.get('exported values'));

  const declared = [...present.get('SocietyClient')].filter((fact) => fact.endsWith('!'));
  expect(new Set(Reflect.ownKeys(createClient({})).map((name) => `${String(name)}!`))).toEqual(new Set(declared));
});

const FIELDS = { id: z.string(), kind: z.enum(['a', 'b']).optional(), max: z.number().default(1) };

test.each([
  ['input', 'a removed field', { id: undefined }, ['gone from call: id:string']],
  ['input', 'a removed value', { kind: z.enum(['a']).optional() }, ['gone from call: kind:"b"']],
  ['input', 'a changed default', { max: z.number().default(2) }, ['gone from call: max=1']],
  ['input', 'a field made required', { kind: z.enum(['a', 'b']) }, ['new in call requires: kind']],
  ['input', 'a new required field', { more: z.string() }, ['new in call requires: more']],
  ['input', 'a field made optional', { id: z.string().optional() }, []],
  ['input', 'a new optional object', { more: z.object({ id: z.string() }).optional() }, []],
  ['output', 'a field made optional', { id: z.string().optional() }, ['gone from call: id!']],
  ['output', 'a new field', { more: z.string() }, []],
])('in an %s, %s is judged rightly', (io, _, change, expected) => {
  const [before, after] = [FIELDS, { ...FIELDS, ...change }].map((fields) => {
    const shape = Object.fromEntries(Object.entries(fields).filter(([, field]) => field));
    return surfaceOf(factsOfSchema('call', z.object(shape), io));
  });
  const { broken, unrecorded } = compare(before, after);
  expect(broken).toEqual(expected);
  expect(broken.length + unrecorded.length).toBeGreaterThan(0);
});
