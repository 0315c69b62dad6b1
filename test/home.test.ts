import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadIdentity, storePathOf } from '../src/node/adapters/home.js';
import { tempFolder } from './support/daemon.js';
import { runScript } from './support/script.js';

const modeOf = (path: string) => statSync(path).mode & 0o777;
const refusal = (code: string) => expect.objectContaining({ code, message: expect.not.stringContaining('\n') });

function newHome() {
  const home = join(tempFolder(), 'my agents', 'é');
  const { did } = loadIdentity(home);
  const key = join(home, 'key');
  return { home, did, key, text: readFileSync(key, 'utf8') };
}

test('a new home and its key are for their owner only, and the identity lasts', () => {
  const { home, did, key } = newHome();
  expect([modeOf(home), modeOf(key), readdirSync(home)]).toEqual([0o700, 0o600, ['.gitignore', 'key']]);
  expect(loadIdentity(home).did).toBe(did);
});

test('a key that was copied with a BOM, CRLF and an open mode reads the same, and is made private again', () => {
  const { home, did, key, text } = newHome();
  writeFileSync(key, `\uFEFF${text.replaceAll('\n', '\r\n')}`);
  chmodSync(key, 0o644);
  expect([loadIdentity(home).did, modeOf(key)]).toEqual([did, 0o600]);
});

test.each<[string, (text: string) => string]>([
  ['empty', () => ''],
  ['cut short', (text) => text.slice(0, 40)],
  ['changed in one digit', (text) => (text.startsWith('0') ? '1' : '0') + text.slice(1)],
  ['overwritten', () => '\0'.repeat(120)],
])('a key that is %s is refused and left as it is', (_how, damage) => {
  const { home, key, text } = newHome();
  writeFileSync(key, damage(text));
  expect(() => loadIdentity(home)).toThrow(refusal('damaged_key'));
  expect(readFileSync(key, 'utf8')).toBe(damage(text));
});

test('a key that has gone from beside its store is not made anew', () => {
  const { home, key } = newHome();
  mkdirSync(storePathOf(home));
  rmSync(key);
  expect(() => loadIdentity(home)).toThrow(refusal('damaged_key'));
  expect(readdirSync(home)).toEqual(['.gitignore', 'store']);
});

test('a file given as the home is refused', () => {
  expect(() => loadIdentity(newHome().key)).toThrow(refusal('invalid_input'));
});

test('processes that race to make a key all get the same one', async () => {
  const folder = tempFolder();
  const race = `
    import { loadIdentity } from './src/node/adapters/home.ts';
    for (let at = 0; at < 100; at++) console.log(loadIdentity(${JSON.stringify(folder)} + '/' + at).did);
  `;
  const [first, second] = await Promise.all([runScript(race), runScript(race)]);
  expect(first.split('\n')).toHaveLength(100);
  expect(second).toBe(first);
});
