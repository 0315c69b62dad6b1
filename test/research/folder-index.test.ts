import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { createSource } from '../../src/research/sources/create-source.js';
import { WatchedListing } from '../../src/research/sources/files/watched-listing.js';
import type { IndexProgress, Skipped } from '../../src/research/sources/record.js';
import { filesIn, finder, notes, ownCache, pathsIn } from './folder-support.js';
import { folderOf } from './sources-support.js';

const holds = (cache: string, word: string): boolean =>
  filesIn(cache).some((path) => fs.readFileSync(path).includes(word));

async function filesRead(find: ReturnType<typeof finder>): Promise<number> {
  let read = 0;
  await find('kelp', { onProgress: ({ total }: IndexProgress) => (read = total) });
  return read;
}

test('after a restart only what changed meanwhile is read, and the results are those of a new index', async () => {
  ownCache();
  const path = folderOf({
    ...notes(5),
    'a.md': 'kelp one',
    'b.md': 'kelp two',
    'c.md': 'kelp six',
    'd.md': 'kelp ten',
  });
  expect(await filesRead(finder(path))).toBe(9);
  expect(await filesRead(finder(path))).toBe(0);

  const { atime, mtime } = fs.statSync(join(path, 'a.md'));
  fs.writeFileSync(join(path, 'a.md'), 'reef one');
  fs.utimesSync(join(path, 'a.md'), atime, mtime);
  fs.renameSync(join(path, 'b.md'), join(path, 'z.md'));
  fs.rmSync(join(path, 'c.md'));
  expect(await filesRead(finder(path))).toBe(2);
  const updated = await finder(path)('kelp reef');
  expect(updated).toEqual(['a.md', 'd.md', 'z.md']);
  ownCache();
  expect(await finder(path)('kelp reef')).toEqual(updated);
});

test('a change made just before a search is seen by it', async () => {
  ownCache();
  const outer = folderOf({ 'docs/deep/a.md': 'word0', 'other/b.md': 'elsewhere', 'linked.md': 'before' });
  const at = (name: string) => join(outer, name);
  const find = finder(at('docs'));
  for (let round = 1; round <= 10; round++) {
    await find('word0');
    fs.writeFileSync(at('docs/deep/a.md'), `word${round}x`);
    expect(await find(`word${round}x`)).toEqual(['deep/a.md']);
  }
  fs.mkdirSync(at('docs/new/newer'), { recursive: true });
  await find('kelp');
  fs.writeFileSync(at('docs/new/newer/c.md'), 'kelp');
  expect(await find('kelp')).toEqual(['new/newer/c.md']);
  fs.renameSync(at('docs/new'), at('docs/old'));
  expect(await find('kelp')).toEqual(['old/newer/c.md']);

  fs.linkSync(at('linked.md'), at('docs/link.md'));
  expect(await find('before')).toEqual(['link.md']);
  fs.writeFileSync(at('linked.md'), 'after');
  expect(await find('after')).toEqual(['link.md']);

  fs.symlinkSync(at('other'), at('current'));
  const findCurrent = finder(at('current'));
  expect(await findCurrent('elsewhere kelp')).toEqual(['b.md']);
  fs.rmSync(at('current'));
  fs.symlinkSync(at('docs'), at('current'));
  expect(await findCurrent('elsewhere kelp')).toEqual(['old/newer/c.md']);
});

const EXT_TMPFS_OVERLAY = [0xef53, 0x01021994, 0x794c7630];
const canWatch = process.platform === 'linux' && EXT_TMPFS_OVERLAY.includes(fs.statfsSync(tmpdir()).type);

test.runIf(canWatch)('a folder that has not changed is not listed again', async () => {
  const listing = new WatchedListing(folderOf({ 'deep/a.md': 'kelp' }));
  // A change to another test's folder ends this watch too, hence the retries.
  await vi.waitFor(async () => {
    const first = await listing.current();
    expect(await listing.current()).toBe(first);
  });
});

test('a long list of results is in order to its end, with ties by name', async () => {
  ownCache();
  const names = Array.from({ length: 150 }, (_, at) => `${100 + at}.txt`);
  // Each five files are alike, and shorter than the five before.
  const lengthOf = (name: string): number => 30 - Math.floor(names.indexOf(name) / 5);
  const path = folderOf(Object.fromEntries(names.map((name) => [name, `kelp${' reef'.repeat(lengthOf(name))}`])));
  expect(await finder(path)('kelp', { limit: 150 })).toEqual(names.toSorted((a, b) => lengthOf(a) - lengthOf(b)));
});

test('a cache inside the folder is no part of it', async () => {
  const path = folderOf({ 'a.md': 'kelp' });
  ownCache(join(path, 'cache'));
  const onSkipped = vi.fn();
  for (const find of [finder(path), finder(path)]) expect(await find('kelp', { onSkipped })).toEqual(['a.md']);
  expect(onSkipped).not.toHaveBeenCalled();
});

test('a passage deep in a long document outranks short notes that have one of its words', async () => {
  ownCache();
  const filler = 'The committee met again and discussed the budget at length.\n\n'.repeat(2_000);
  const book = `${filler}Otters protect kelp from urchins.\n\n${filler}`;
  const path = folderOf({
    'book.txt': book,
    'a.txt': 'Otters swim.',
    'b.txt': 'Kelp grows.',
    'c.txt': 'Urchins sting.',
  });
  expect((await finder(path)('otters kelp urchins'))[0]).toBe('book.txt');
});

test('every file that is not read is listed at each search, and a lookup tells it from one that is gone', async () => {
  ownCache();
  const path = folderOf({ 'a.md': 'kelp', 'empty.md': '', 'photos/reef.jpg': 'kelp' });
  fs.symlinkSync('a.md', join(path, 'link.md'));
  const first = finder(path);
  for (const find of [first, first, finder(path)]) {
    const skipped: Skipped[] = [];
    await find('kelp', { onSkipped: (file) => skipped.push(file) });
    expect(skipped).toEqual([
      { id: 'file:empty.md', reason: 'it is empty' },
      { id: 'file:link.md', reason: 'it is a symbolic link, and links are not followed' },
      { id: 'file:photos/reef.jpg', reason: expect.stringContaining('not read') },
    ]);
  }
  const onSkipped = vi.fn();
  const found = await createSource('files', { path }).lookupMany(['empty.md', 'gone.md', 'gone/a.md'], { onSkipped });
  expect(found).toEqual([undefined, undefined, undefined]);
  expect(onSkipped.mock.calls).toEqual([[{ id: 'file:empty.md', reason: 'it is empty' }]]);
});

test.each<[string, (bytes: Buffer) => Buffer]>([
  ['emptied', () => Buffer.alloc(0)],
  ['cut short', (bytes) => bytes.subarray(0, bytes.length >> 1)],
  ['altered', (bytes) => Buffer.from(bytes.toString('latin1').replaceAll('kelp', 'reef'), 'latin1')],
])('any file of the index may be %s', async (_, damage) => {
  const cache = ownCache();
  const path = folderOf({ 'a.md': 'kelp grows', 'b.md': 'coral grows' });
  const search = () => createSource('files', { path }).search({ query: 'kelp' });
  const expected = await search();
  expect(expected).toMatchObject([{ id: 'file:a.md', text: 'kelp grows' }]);
  for (const file of filesIn(cache)) {
    fs.writeFileSync(file, damage(fs.readFileSync(file)));
    expect(await search()).toEqual(expected);
  }
});

test('a cache that cannot be written costs only the reading at each start', async () => {
  ownCache(join(folderOf({ 'a-file': '' }), 'a-file'));
  const path = folderOf({ 'a.md': 'kelp' });
  const find = finder(path);
  expect(await find('kelp')).toEqual(['a.md']);
  fs.writeFileSync(join(path, 'b.md'), 'kelp');
  expect(await filesRead(find)).toBe(1);
  expect(await find('kelp')).toEqual(['a.md', 'b.md']);
});

test('the index is private, and keeps nothing of a file that was deleted or rewritten', async () => {
  const cache = ownCache();
  const path = folderOf({ 'a.md': 'zebrafish', 'b.md': 'quagga', 'c.md': 'kelp' });
  await finder(path)('kelp');
  expect([holds(cache, 'zebrafish'), holds(cache, 'quagga')]).toEqual([true, true]);
  expect(pathsIn(cache).filter((one) => fs.statSync(one).mode & 0o077)).toEqual([]);
  fs.rmSync(join(path, 'a.md'));
  fs.writeFileSync(join(path, 'b.md'), '');
  await finder(path)('kelp');
  expect([holds(cache, 'zebrafish'), holds(cache, 'quagga')]).toEqual([false, false]);

  fs.writeFileSync(join(path, 'd.md'), 'okapi');
  fs.writeFileSync(join(path, 'e.md'), 'okapi');
  const stop = new AbortController();
  const onProgress = ({ done }: IndexProgress) => done === 1 && stop.abort();
  await expect(finder(path)('kelp', { signal: stop.signal, onProgress })).rejects.toThrow('aborted');
  expect(holds(cache, 'okapi')).toBe(true);
  for (const name of ['d.md', 'e.md']) fs.rmSync(join(path, name));
  await finder(path)('kelp');
  expect(holds(cache, 'okapi')).toBe(false);
});

test('the index of a folder that is gone or long unused is removed', async () => {
  const cache = ownCache();
  await finder(folderOf({ 'a.md': 'quagga' }))('kelp');
  for (const one of pathsIn(cache)) fs.utimesSync(one, 1, 1);
  const gone = folderOf({ 'a.md': 'zebrafish' });
  await finder(gone)('kelp');
  await finder(folderOf({ 'a.md': 'okapi' }))('kelp');
  fs.rmSync(gone, { recursive: true });
  await finder(folderOf({}))('kelp');
  await expect.poll(() => ['quagga', 'zebrafish', 'okapi'].filter((word) => holds(cache, word))).toEqual(['okapi']);
});

test('sources that share an index each see every change', async () => {
  ownCache();
  const path = folderOf(notes(20));
  const finders = [finder(path), finder(path), finder(path)];
  for (let round = 0; round < 4; round++) {
    fs.writeFileSync(join(path, `n${round}.txt`), 'kelp');
    fs.rmSync(join(path, `n${round - 1}.txt`), { force: true });
    const found = await Promise.all([...finders, finder(path)].map((find) => find('kelp')));
    expect(found).toEqual(Array(4).fill([`n${round}.txt`]));
  }
});

test('a program ends by itself after a search, and the next process uses its index', async () => {
  ownCache();
  const path = folderOf({ 'a.md': 'kelp' });
  const module = new URL('../../src/research/sources/create-source.ts', import.meta.url);
  const program = `import { createSource } from '${module}';
    console.log((await createSource('files', { path: process.argv[1] }).search({ query: 'kelp' }))[0].id);`;
  const flags = ['--import', 'tsx', '--input-type=module', '-e', program, path];
  expect(execFileSync(process.execPath, flags, { encoding: 'utf8', timeout: 50_000 })).toBe('file:a.md\n');
  expect(await filesRead(finder(path))).toBe(0);
}, 60_000);
