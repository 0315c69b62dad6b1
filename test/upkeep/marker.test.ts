import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadIdentity } from '../../src/node/adapters/home.js';
import { incarnationOf, isMarker } from '../../src/node/adapters/incarnation.js';
import { tempFolder } from '../support/daemon.js';

function newHome() {
  const folder = tempFolder();
  const home = join(folder, 'home');
  loadIdentity(home);
  mkdirSync(join(home, 'store'));
  const shell = (line: string) => execFileSync('sh', ['-c', line], { cwd: folder });
  return { folder, home, shell, first: incarnationOf(home) };
}

test('a home stays itself through restarts, a change of modes and a rename', () => {
  const { folder, home, shell, first } = newHome();
  expect(incarnationOf(home)).toBe(first);
  shell('chmod -R g+r home; touch home/* home/store/new');
  renameSync(home, join(folder, 'moved'));
  expect(incarnationOf(join(folder, 'moved'))).toBe(first);
});

test.each([
  ['copied back', 'rm -r home; cp -a old home'],
  ['unpacked afresh', 'rm -r home; tar -xpf old.tar'],
  ['copied over itself', 'cp -a old/. home'],
  ['unpacked over itself', 'tar -xpf old.tar'],
  ['given its old store', 'mv home/store gone; cp -a old/store home/store'],
])('a home that is %s is a new incarnation, which then lasts', (_how, restore) => {
  const { home, shell, first } = newHome();
  shell('cp -a home old; tar -cf old.tar home');
  incarnationOf(home);
  shell(restore);
  const second = incarnationOf(home);
  expect(second).not.toBe(first);
  expect(incarnationOf(home)).toBe(second);
});

test.each([rmSync, (path: string) => writeFileSync(path, '{"id')])(
  'a lost or damaged marker counts as a copy',
  (harm) => {
    const { home, first } = newHome();
    harm(join(home, readdirSync(home).find(isMarker)));
    expect(incarnationOf(home)).not.toBe(first);
  },
);

test('a home that was copied without its modes is made private', () => {
  const { home } = newHome();
  writeFileSync(join(home, 'api-token'), '');
  const paths = ['.', 'store', 'key', 'api-token'].map((name) => join(home, name));
  for (const path of paths) chmodSync(path, 0o755);
  loadIdentity(home);
  expect(paths.map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o700, 0o600, 0o600]);
});
