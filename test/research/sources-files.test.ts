import { renameSync, rmSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createSource } from '../../src/research/sources/create-source.js';
import type { Skipped } from '../../src/research/sources/record.js';
import { folderOf, pdfOf } from './sources-support.js';

function open(files: Parameters<typeof folderOf>[0]) {
  const path = folderOf(files);
  const source = createSource('files', { path });
  const find = async (query: string, more = {}) => (await source.search({ query, ...more })).map(({ id }) => id);
  return { path, source, find };
}

test('documents are found at any depth, best first, and hidden ones are left out', async () => {
  const { source, find, path } = open({
    'a.txt': 'A long walk on the shore, past rocks and gulls and one strand of kelp.',
    'notes/deep/Kelp (final) #2.MD': '# Kelp forests\n\nKelp shelters fish.',
    'other.md': 'Nothing to the point.',
    'code.ts': 'kelp',
    '.git/a.md': 'kelp',
    '._a.txt': 'kelp',
    'node_modules/x/README.md': 'kelp',
  });
  expect(await find('What is a kelp forest?')).toEqual(['file:notes/deep/Kelp (final) #2.MD', 'file:a.txt']);
  expect(await find('kelp', { limit: 1 })).toHaveLength(1);
  expect(await find('volcano')).toEqual([]);
  expect(JSON.stringify(await source.search({ query: 'kelp' }))).not.toContain(path);
});

test('search works in any script, and a name is found however its accents are encoded', async () => {
  const { source, find } = open({
    'ja.md': '昆布の森は魚を守る。',
    'ru.md': 'Водоросли растут',
    'cafe\u0301.md': 'Les forêts',
  });
  expect([await find('昆布'), await find('водоросли'), await find('forets')]).toEqual([
    ['file:ja.md'],
    ['file:ru.md'],
    ['file:caf\u00e9.md'],
  ]);
  expect((await source.lookup('file:cafe\u0301.md'))?.id).toBe('file:caf\u00e9.md');
});

test.each([
  [
    '\ufeff---\r\ntitle: 1984\r\nauthor: Ada Reef\r\ndate: 2024-03-01\r\n---\r\nOne\r\nTwo\r\n',
    { title: '1984', authors: ['Ada Reef'], year: 2024, text: 'One\nTwo' },
  ],
  ['---\nauthors:\n  - name: Ada\n  - Bo\n---\n# Tides #\nText', { title: 'Tides', authors: ['Ada', 'Bo'] }],
  ['```sh\n# a comment\n```\n\nTides\n=====\n', { title: 'Tides' }],
  ['---\nJust a rule.\n---\nText', { title: 'a', text: '---\nJust a rule.\n---\nText' }],
  ['\x1b[32mKelp\x1b[0m grows', { text: 'Kelp grows' }],
  ['---\ntitle: [unclosed\n---\n## Tides', { text: expect.stringContaining('Tides') }],
])('Markdown as people save it: %j', async (content, expected) => {
  expect(await open({ 'a.md': content }).source.lookup('a.md')).toMatchObject(expected);
});

test('a PDF gives its text, title and authors', async () => {
  const { source } = open({ 'p.pdf': pdfOf(['Kelp slows', 'the tide.'], '/Title(Tides)/Author(Ada Reef; Bo Sand)') });
  expect(await source.search({ query: 'kelp' })).toMatchObject([
    { id: 'file:p.pdf', title: 'Tides', authors: ['Ada Reef', 'Bo Sand'], text: 'Kelp slows\nthe tide.' },
  ]);
});

test('a file that cannot be read is reported each time, and the rest are searched', async () => {
  const { source, find } = open({
    'blank.md': ' \n',
    'broken.pdf': '%PDF-1.4 kelp',
    'empty.pdf': '',
    'good.md': Buffer.from('\ufeffkelp', 'utf16le'),
    'latin.txt': Buffer.from('kelp forêt', 'latin1'),
    'scan.pdf': pdfOf([]),
    'wide.txt': Buffer.from('kelp', 'utf16le'),
  });
  for (const _ of [1, 2]) {
    const skipped: Skipped[] = [];
    expect(await find('kelp', { onSkipped: (file: Skipped) => skipped.push(file) })).toEqual(['file:good.md']);
    expect(skipped.map(({ id, reason }) => `${id}: ${reason}`)).toEqual([
      'file:blank.md: it is empty',
      'file:broken.pdf: it is damaged, or not a PDF',
      'file:empty.pdf: it is empty',
      'file:latin.txt: it is not UTF-8 text. Save it as UTF-8',
      'file:scan.pdf: it has no text. A scan needs OCR first',
      'file:wide.txt: it holds NUL bytes. Save it as UTF-8 text',
    ]);
  }
  expect(await source.lookup('file:broken.pdf')).toBeUndefined();
});

test('no ID or link leads out of the folder', async () => {
  const outer = folderOf({ 'private.md': 'kelp', 'docs/a.md': 'kelp', 'docs/.hidden/b.md': 'kelp' });
  symlinkSync(join(outer, 'private.md'), join(outer, 'docs/link.md'));
  symlinkSync(outer, join(outer, 'docs/up'));
  const source = createSource('files', { path: join(outer, 'docs') });
  expect(await source.search({ query: 'kelp' })).toMatchObject([{ id: 'file:a.md' }]);
  const ids = [
    '../private.md',
    join(outer, 'private.md'),
    'link.md',
    'up/private.md',
    '..\\private.md',
    '.hidden/b.md',
    'a.md/x',
    'a\0.md',
  ];
  expect(await source.lookupMany(ids.map((id) => `file:${id}`))).toEqual(ids.map(() => undefined));
});

test('edits, additions and removals are seen, and only a change of text changes the hash', async () => {
  const { source, find, path } = open({ 'a.md': 'kelp\ngrows', 'b.md': 'kelp' });
  const hash = async () => (await source.lookup('file:a.md'))?.hash;
  const first = await hash();
  expect(await find('kelp')).toHaveLength(2);
  writeFileSync(join(path, 'a.md'), 'kelp\r\ngrows\r\n');
  expect(await hash()).toBe(first);
  writeFileSync(join(path, 'a.md'), 'coral grows');
  expect(await hash()).not.toBe(first);
  rmSync(join(path, 'b.md'));
  writeFileSync(join(path, 'c.md'), 'kelp');
  expect([await find('kelp'), await find('coral')]).toEqual([['file:c.md'], ['file:a.md']]);
});

test('"since" goes by when a file changed or arrived, even if it kept an old date', async () => {
  const { find, path } = open({ 'a.tmp': 'kelp' });
  utimesSync(join(path, 'a.tmp'), 1, 1);
  renameSync(join(path, 'a.tmp'), join(path, 'a.md'));
  expect(await find('kelp', { since: Date.now() - 3_600_000 })).toEqual(['file:a.md']);
  expect(await find('kelp', { since: Date.now() + 3_600_000 })).toEqual([]);
});

test('a missing folder is down, and the error does not say where it is', async () => {
  const source = createSource('files', { path: join(folderOf({}), 'gone') });
  const down = {
    code: 'unavailable',
    message: 'files is unavailable: its folder cannot be listed, as it does not exist.',
  };
  await expect(source.search({ query: 'kelp' })).rejects.toMatchObject(down);
  await expect(source.lookup('file:a.md')).rejects.toMatchObject(down);
});
