import { Command } from 'commander';
import { expect, test } from 'vitest';
import { type ParamFlags, paramOption, withArgs } from '../../src/cli/plan/params.js';
import type { JsonObject } from '../../src/values/json.js';
import type { Params } from '../../src/values/params.js';
import { saved } from './support.js';

async function argsOf(plan: { params?: Params; args?: JsonObject }, ...flags: string[]) {
  const command = new Command()
    .addOption(paramOption())
    .exitOverride()
    .configureOutput({ writeErr() {} });
  command.parse(
    flags.flatMap((flag) => ['--param', flag]),
    { from: 'user' },
  );
  return (await withArgs(plan, command.opts<ParamFlags>().param)).args;
}

const STRING = { type: 'string' };
const LIST = { type: 'array', items: STRING };

test.each<[JsonObject, string, unknown]>([
  [STRING, '=007', '007'],
  [STRING, '=12', '12'],
  [STRING, '="a"', '"a"'],
  [STRING, '=@ada=1', '@ada=1'],
  [STRING, '=', ''],
  [STRING, `@${saved('text.md', '\ufeffone\r\ntwo\r\n')}`, 'one\ntwo'],
  [{ type: 'integer' }, '=007', 7],
  [{ type: 'number' }, '=-.50', -0.5],
  [{ type: 'boolean' }, '=No', false],
  [{ type: ['integer', 'null'] }, '=null', null],
  [{ enum: ['1', '2'] }, '=1', '1'],
  [{ enum: [1, 2] }, '=1', 1],
  [{}, '=12', 12],
  [{}, '=1.10', '1.10'],
  [{}, '=12345678901234567891', '12345678901234567891'],
  [LIST, '=["a", "b"]', ['a', 'b']],
  [LIST, `=@${saved('list.yaml', '- 3.10\n- b')}`, ['3.10', 'b']],
  [{ type: 'object' }, `@${saved('map.json', '{"x-a": null}')}`, { 'x-a': null }],
])('for %j, p%s is %j', async (p, text, value) => {
  expect(await argsOf({ params: { p } }, `p${text}`)).toEqual({ p: value });
});

test.each<[JsonObject, string[], RegExp]>([
  [STRING, [], /needs --param port=VALUE/],
  [STRING, ['prot=1'], /no parameter "prot"\. Did you mean "port"/],
  [STRING, ['port'], /NAME=VALUE/],
  [STRING, ['port=1', 'port=2'], /twice/],
  [STRING, ['port@missing.txt'], /Cannot read missing\.txt/],
  [{ type: 'integer' }, ['port='], /params\.port: /],
  [{ type: 'integer' }, ['port=1.5'], /params\.port: /],
  [{ type: 'integer' }, ['port=12345678901234567891'], /exactly/],
  [LIST, ['port=a,b'], /Give JSON/],
  [LIST, ['port=[1]'], /params\.port\[0\]: /],
])('for %j, %j is refused', async (port, flags, fault) => {
  await expect(argsOf({ params: { port } }, ...flags)).rejects.toThrow(fault);
});

test("a flag wins over the file's value, and that over the default", async () => {
  const one = { type: 'integer', default: 1 };
  const plan = { params: { a: one, b: one, c: one }, args: { a: 2, b: 2 } };
  expect(await argsOf(plan, 'a=3')).toEqual({ a: 3, b: 2, c: 1 });
  await expect(argsOf({}, 'a=3')).rejects.toThrow(/It has none/);
});
