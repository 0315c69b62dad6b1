/** A program that follows the last release's user docs keeps working, or the changelog gives its upgrade step. */
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { namesInUpgradeSteps } from '../../scripts/compatibility/surface/documented.js';
import { presentSurface, RELEASED_NAMES, RELEASED_SURFACE } from '../../scripts/compatibility/surface/present.js';
import { factsOfSchema } from '../../scripts/compatibility/surface/schemas.js';
import { breaksOf, readSurface, surfaceOf, unexplained } from '../../scripts/compatibility/surface/surface.js';
import { createClient } from '../../src/operations/client.js';

const read = (path: URL) => readFileSync(path, 'utf8');
const present = await presentSurface();
const released = readSurface(read(RELEASED_SURFACE));
const documented = new Set(read(RELEASED_NAMES).trim().split(' '));
const inUpgradeSteps = namesInUpgradeSteps(read(new URL('../../CHANGELOG.md', import.meta.url)));

test('whatever the released docs showed is still there, or has an upgrade step', () => {
  const breaks = unexplained(breaksOf(released, present), documented, inUpgradeSteps);
  expect(breaks, 'Undo these, or name each under "Upgrading" in CHANGELOG.md').toEqual([]);
});

test.each([
  ['society-node room leave', 'command', 'leave'],
  ['society-node start', '--lease:value', '--lease'],
  ['operation summon input', 'on_max_retries:"escalate"', 'escalate'],
  ['error codes', 'step_taken', 'step_taken'],
])('to remove from %s its %s needs an upgrade step that names %s', (subject, fact, name) => {
  const without = new Map(released).set(subject, new Set([...released.get(subject)].filter((one) => one !== fact)));
  const given = (changelog: string, shown = documented) =>
    unexplained(breaksOf(released, without), shown, namesInUpgradeSteps(changelog));
  const step = `### Upgrading\n\nReplace \`${name}\`.\n`;
  expect(given(`## Next\n\n### New\n\n\`${name}\`\n\n## Earlier\n\n${step}`)).toEqual([
    `gone from ${subject}: ${fact}`,
  ]);
  expect(given(`## Next\n\n${step}`)).toEqual([]);
  expect(given('', new Set())).toEqual([]);
});

test('no command has an old name beside its new one', () => {
  const facts = [...present].flatMap(([subject, facts]) => [...facts].map((fact) => `${subject} ${fact}`));
  expect(facts.filter((fact) => fact.includes(' alias:'))).toEqual([]);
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
  expect(after).not.toEqual(before);
  expect(breaksOf(before, after).map(({ text }) => text)).toEqual(expected);
});
