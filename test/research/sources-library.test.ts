import { expect, test } from 'vitest';
import { Library } from '../../src/research/sources/library.js';
import { mergeRecords } from '../../src/research/sources/merge.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import { entry, feed, folderOf, NO_SUCH_WORK, stub, work, works } from './sources-support.js';

const once = ({ baseUrl }: { baseUrl: string }) => ({ baseUrl, retries: 0 });

test('the default sources are those set up, or else the online ones', () => {
  expect(new Library()).toMatchObject({
    defaultSources: ['arxiv', 'pubmed', 'crossref', 'semantic-scholar'],
    hasFiles: false,
  });
  expect(new Library({ files: { path: '.' }, pubmed: {} })).toMatchObject({
    defaultSources: ['pubmed', 'files'],
    hasFiles: true,
  });
  expect(() => new Library({ pubmd: {} } as object)).toThrow(/unknown field "pubmd"/);
});

test('one paper from two sources is one record, and sources that are down do not stop the others', async () => {
  const arxiv = await stub(feed(1, entry('2403.00001v1', 'Tides', '<arxiv:doi>10.1000/T</arxiv:doi>')));
  const crossref = await stub(works(1, { DOI: '10.1000/t', 'updated-by': [{ type: 'retraction' }] }));
  const pubmed = await stub({ status: 503 });
  const library = new Library({ arxiv: once(arxiv), crossref: once(crossref), pubmed: once(pubmed) });
  const { records, sources } = await library.gather({
    sources: ['crossref', 'arxiv', 'pubmed', 'files'],
    queries: ['kelp', 'tide'],
    since: { crossref: Date.UTC(2026, 0, 2) },
  });
  expect(records).toMatchObject([
    { id: 'arxiv:2403.00001', doi: '10.1000/t', retracted: true, sources: ['arxiv', 'crossref'] },
  ]);
  expect(sources).toEqual([
    { name: 'crossref', status: 'ok', count: 1 },
    { name: 'arxiv', status: 'ok', count: 1 },
    { name: 'pubmed', status: 'down', count: 0, error: 'pubmed is unavailable: it answered 503.' },
    { name: 'files', status: 'down', count: 0, error: expect.stringContaining('no folder') },
  ]);
  expect(crossref.requests[0]?.query.filter).toContain('2026-01-02');
  expect(arxiv.requests[0]?.query.search_query).toBe('all:kelp');

  expect(await library.lookup('https://doi.org/10.1000/T', ['arxiv', 'crossref'])).toMatchObject({
    title: 'Tides',
    retracted: true,
  });
  expect(await library.lookup('2403.00001', ['arxiv'])).toMatchObject({ sources: ['arxiv'] });
  expect(await library.lookup('2403.00001', ['crossref'])).toBeUndefined();
  expect([arxiv, crossref, pubmed].map(({ requests }) => requests.length)).toEqual([2, 2, 1]);
});

test('a refused query and a skipped file are named', async () => {
  const library = new Library({ files: { path: folderOf({ 'a.md': 'kelp', 'b.md': '' }) } });
  expect((await library.gather({ sources: ['files'], queries: ['???', 'kelp', 'kelps'] })).sources).toEqual([
    {
      name: 'files',
      status: 'ok',
      count: 1,
      error: expect.stringContaining('"???"'),
      skipped: [{ id: 'file:b.md', reason: 'it is empty' }],
    },
  ]);
  expect((await library.gather({ sources: ['files'], queries: ['???'] })).sources[0]?.status).toBe('down');
});

test('a lookup tells "no such work" from "could not ask", and remembers only what it found', async () => {
  const crossref = await stub(NO_SUCH_WORK, NO_SUCH_WORK, work({ DOI: '10.1000/a' }));
  const library = new Library({ crossref: once(crossref), pubmed: once(await stub({ status: 500 })) });
  expect(await library.lookup('10.1000/a', ['crossref'])).toBeUndefined();
  await expect(library.lookup('10.1000/a', ['crossref', 'pubmed'])).rejects.toMatchObject({ code: 'unavailable' });
  for (const _ of [1, 2]) expect((await library.lookup('10.1000/a', ['crossref']))?.id).toBe('doi:10.1000/a');
  expect(crossref.requests).toHaveLength(3);
});

test('an old version of an arXiv paper does not stand in for the newest', async () => {
  const library = new Library({
    arxiv: once(await stub(feed(1, entry('2403.00001v1', 'Old')), feed(1, entry('2403.00001v2', 'New')))),
  });
  const titles = [];
  for (const version of ['v1', '', 'v1']) titles.push((await library.lookup(`2403.00001${version}`, ['arxiv']))?.title);
  expect(titles).toEqual(['Old', 'New', 'Old']);
});

test('records merge through a chain of IDs, or by title and author where nothing tells them apart', () => {
  const record = (
    id: string,
    source: SourceRecord['sources'][number],
    more: Partial<SourceRecord> = {},
  ): SourceRecord => ({
    id,
    title: 'How kelp slows the tide',
    abstract: '',
    authors: ['Ada Reef'],
    year: 2024,
    retracted: false,
    sources: [source],
    otherIds: [],
    ...more,
  });
  const paper = record('doi:10.1000/a', 'crossref', { doi: '10.1000/a' });
  const countWith = (...others: SourceRecord[]) => mergeRecords([paper, ...others]).length;
  const bridge = record('s2:1', 'semantic-scholar', { title: 'B', otherIds: ['pmid:1', paper.id] });
  expect(countWith(record('pmid:1', 'pubmed', { title: 'A' }), bridge)).toBe(1);
  expect(
    countWith(record('arxiv:1', 'arxiv', { title: 'How Kelp Slows the Tide.', authors: ['A. Reef'], year: 2023 })),
  ).toBe(1);
  expect(countWith(record('pmid:1', 'pubmed', { doi: '10.1000/b' }))).toBe(2);
  expect(countWith(record('arxiv:1', 'arxiv', { authors: ['Bo Sand'] }))).toBe(2);
  expect(countWith(record('arxiv:1', 'arxiv', { year: 2010 }))).toBe(2);
  expect(countWith(record('file:a.md', 'files'))).toBe(2);
});
