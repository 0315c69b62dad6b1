import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { extractIds } from '../../src/research/citations/extract.js';
import { open, placedPassages, read, sample, zipOf } from './documents-support.js';

const WAVES = 'Kelp forests cut the height of waves by 40% in the north bay.';
const DIVERS = 'Divers counted the plants twice a year.';

const odtOf = (body: string, more = {}) =>
  zipOf({
    'content.xml': `<office:document-content><office:body>${body}</office:body></office:document-content>`,
    ...more,
  });

describe('word processors and books', () => {
  test.each([
    ['kelp.docx', { heading: 'Waves' }, { heading: 'Appendix' }],
    ['kelp.odt', { heading: 'Waves' }, { heading: 'Appendix' }],
    ['kelp.epub', { chapter: 2, heading: 'Waves' }, { chapter: 4, heading: 'Appendix' }],
  ])('%s gives its metadata and prose, without deletions or references', async (name, waves, appendix) => {
    const record = await read(name);
    expect(record).toMatchObject({
      title: 'Kelp: a field study',
      authors: ['Ada Reef', 'Bo Schrödinger'],
      date: '2024-03-01',
    });
    const passages = placedPassages(record);
    expect(passages.map(([text]) => text).sort()).toEqual([
      DIVERS,
      'Each plot covers 10² square metres.',
      WAVES,
      'The buoy was moored outside the forest.',
      'The mooring fails because the anchor chain is short',
      'Urchins often graze the young plants in spring.',
    ]);
    expect(passages).toContainEqual([WAVES, waves]);
    expect(passages).toContainEqual([DIVERS, appendix]);
  });

  test("an OpenDocument's tracked deletions and comments are left out", async () => {
    const body = `<text:tracked-changes><text:deletion><text:p>Kelp is dead.</text:p></text:deletion></text:tracked-changes>
      <text:p>Kelp<text:s/>gro<text:span>ws</text:span><office:annotation><text:p>Sure?</text:p></office:annotation> fast.</text:p>`;
    expect((await read('a.odt', odtOf(body))).text).toBe('Kelp grows fast.');
  });
});

describe('HTML', () => {
  const PAGE = `<!doctype html><html><head><title>Kelp | Sea News</title>
<meta name="citation_title" content="Kelp &amp; waves"><meta name="citation_author" content="Ada Reef">
<meta name="citation_publication_date" content="2024/03/01"><meta name="citation_doi" content="10.1000/KELP.7">
<script>const text = 'Scripts say that kelp is blue.';</script></head>
<body><header>Subscribe to our letter today.</header><nav><p>Go back to the home page.</p></nav>
<h2>Waves</h2><p
  class="lead">Kelp slows the <b>t</b>ide near the café.<sup><a href="#r1">1</a></sup> <!-- a
comment -->
It shelters <del>no </del>fish when p < 0.05.
Divers counted the plants twice a year.<p hidden>Hidden text is not shown.</p>
<pre><code>Code prints a whole sentence.</code></pre>
<section role="doc-bibliography"><p>Seagrass slows the tide too.</p></section>
<footer>Cookies make this site work.</footer>`;

  test.each([
    ['UTF-8', PAGE],
    ['CRLF and UTF-16', Buffer.from(`\ufeff${PAGE.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['Windows-1252', Buffer.from(PAGE.replace('<head>', '<head><meta charset="windows-1252">'), 'latin1')],
  ])('a page in %s gives its content, line by line', async (_, content) => {
    const record = await read('a.html', content);
    expect(record).toMatchObject({
      title: 'Kelp & waves',
      authors: ['Ada Reef'],
      date: '2024-03-01',
      doi: '10.1000/kelp.7',
    });
    expect(placedPassages(record)).toEqual([
      ['Kelp slows the tide near the café. It shelters fish when p < 0.05.', { line: 7 }],
      [DIVERS, { line: 10 }],
    ]);
  });
});

describe('bibliographies', () => {
  test('each BibTeX entry is a record, and a broken one is reported while the rest are read', async () => {
    const { source, find, skipped } = open({ 'refs.bib': sample('refs.bib') });
    expect(await find('urchins')).toEqual(['file:refs.bib#sand:2020']);
    const records = await source.search({ query: 'schrodinger' });
    expect(records).toMatchObject([
      {
        id: 'file:refs.bib#reef2024',
        title: 'The DNA of kelp',
        authors: ['Erwin Schrödinger', 'Jan van der Berg', 'Kelp Group'],
        year: 2024,
        venue: 'Journal of Kelp',
        doi: '10.1000/kelp_7',
      },
    ]);
    expect(records.flatMap(placedPassages)).toEqual([
      ['Kelp cut waves by 40% in all bays (p < 0.05) & coves.', { entry: 'reef2024', line: 9 }],
      ['Planting costs $5 to $10 for each m² of reef.', { entry: 'reef2024', line: 10 }],
    ]);
    expect(await skipped()).toEqual([
      'file:refs.bib: only part of it is read: the entry on line 12 is not valid BibTeX',
    ]);
  });

  test.each([
    ['exported', '  - '],
    ['pasted', '\u00a0– '],
  ])('RIS is read in its old and new tags, as %s', async (_, dash) => {
    const { source } = open({ 'refs.ris': `${sample('refs.ris')}`.replace(/(?<=^\w\w) {2}- /gm, dash) });
    const records = await source.search({ query: 'planting' });
    expect(records).toMatchObject([
      { title: 'The DNA of kelp', authors: ['Ada Reef', 'Jan van der Berg'], year: 2024, doi: '10.1000/kelp.7' },
    ]);
    expect(records.flatMap(placedPassages)).toMatchObject([
      ['Kelp cut waves by 40% in all bays - even small ones.', { line: 8 }],
      ['Planting costs little on a rocky reef.', { line: 9 }],
    ]);
    expect(await source.lookup('refs.ris#sand2020')).toMatchObject({
      title: 'Urchins',
      authors: ['Bo Sand'],
      date: '2020-05-06',
    });
    expect(await source.search({ query: 'odd' })).toMatchObject([{ title: 'Odd type', date: '2021-02-03' }]);
  });

  test("a reference manager's CSV is a bibliography, and a retracted title is marked", async () => {
    const csv =
      'Key,Author,Title,Publication Year,DOI,Abstract Note\nA1,"Reef, Ada; Sand, Bo",Kelp,2024,10.1000/k,Kelp cuts waves.\nB2,,RETRACTED: Urchins,2020,,Urchins sing.';
    expect(await open({ 'z.csv': csv }).source.lookupMany(['z.csv#A1', 'z.csv#B2'])).toMatchObject([
      {
        authors: ['Reef, Ada', 'Sand, Bo'],
        year: 2024,
        doi: '10.1000/k',
        abstract: 'Kelp cuts waves.',
        retracted: false,
      },
      { retracted: true },
    ]);
  });

  test('an ID stays good when entries come and go, and a key that is used twice loses no entry', async () => {
    const entry = (key: string, abstract: string) => `@misc{${key},\u00a0title={Note}, abstract={${abstract}}}\n`;
    const { source, path, find } = open({ 'a.bib': entry('k', 'Kelp grows.') });
    const texts = async () => (await source.lookupMany(['a.bib', 'a.bib#k'])).map((record) => record?.text);
    const both = [expect.stringContaining('Kelp grows.'), expect.stringContaining('Kelp grows.')];
    expect([await find('kelp'), await texts()]).toEqual([['file:a.bib'], both]);
    writeFileSync(join(path, 'a.bib'), entry('k', 'Kelp grows.') + entry('k', 'Coral grows.'));
    expect([await find('kelp'), await find('coral'), await texts()]).toEqual([
      ['file:a.bib#k'],
      ['file:a.bib#k-2'],
      both,
    ]);
  });

  test('a long BibTeX file keeps its abbreviations and lines to the end', async () => {
    const entries = Array.from({ length: 120 }, (_, at) => `@misc{k${at}, journal=jk, abstract={Kelp grows tall.}}`);
    const { source } = open({ 'a.bib': ['@string{jk="Journal of Kelp"}', ...entries].join('\n') });
    expect(await source.lookup('a.bib#k119')).toMatchObject({
      venue: 'Journal of Kelp',
      anchors: expect.arrayContaining([{ at: 0, entry: 'k119', line: 121 }]),
    });
  });

  test("an entry's ID is found in prose", () => {
    expect(extractIds('See file:my refs.bib#sand:2020, file:b.docx and file:c.ris#k-2.')).toEqual([
      'file:my refs.bib#sand:2020',
      'file:b.docx',
      'file:c.ris#k-2',
    ]);
  });
});

describe('tables and notebooks', () => {
  const NOTE = 'Kelp cut the waves by half, even in winter';
  test.each([
    ['a.csv', `site,depth,note\nNorth Bay,12,"${NOTE}"\n`, 2, 2],
    ['a.csv', `Survey, spring\r\n\r\nsite;depth;note\r\n;;\r\nNorth Bay;12;${NOTE}\r\n`, 5, 5],
    ['a.csv', `sep=|\n"site\n"|depth|note\nNorth Bay|12|${NOTE}`, 2, 4],
    ['a.tsv', `site;depth;note\nNorth Bay;12;${NOTE}`, 2, 2],
    ['a.tsv', `site\tdepth\tnote\t"odd" name\nNorth Bay\t12\t${NOTE}\t`, 2, 2],
  ])('%s %j', async (name, content, row, line) => {
    expect(placedPassages(await read(name, content))).toEqual([
      ['site: North Bay; depth: 12', { row, line }],
      [NOTE, { row, line }],
    ]);
  });

  test('a notebook gives its prose and printed text, but no code or image', async () => {
    const outputs = [
      { output_type: 'stream', name: 'stdout', text: ['mean height 3.2\n'] },
      { output_type: 'display_data', data: { 'image/png': 'aGVsbG8=', 'text/plain': ['Figure of urchins'] } },
    ];
    const cells = [
      { cell_type: 'markdown', source: ['# Survey\n', '\n', DIVERS] },
      { cell_type: 'code', source: 'import pandas', outputs },
      { cell_type: 'markdown', source: WAVES },
    ];
    const record = await read('a.ipynb', JSON.stringify({ cells, metadata: { authors: [{ name: 'Ada Reef' }] } }));
    expect(record).toMatchObject({
      title: 'Survey',
      authors: ['Ada Reef'],
      text: expect.stringContaining('height 3.2'),
    });
    expect(record.text).not.toMatch(/pandas|aGVs|urchins/);
    expect(placedPassages(record)).toEqual([
      [DIVERS, { cell: 1 }],
      [WAVES, { cell: 3 }],
    ]);
  });
});

test('every file that is not read is listed with its reason', async () => {
  const paragraphs = (mib: number) => '<text:p/>'.repeat((mib * 2 ** 20) / 8);
  const compound = Buffer.from('d0cf11e0a1b11ae1', 'hex');
  const { skipped } = open({
    'bomb.odt': odtOf(paragraphs(2)),
    'cut.docx': sample('kelp.docx').subarray(0, 4_000),
    'drm.epub': zipOf({
      'META-INF/container.xml': '<rootfile full-path="book.opf"/>',
      'book.opf': '<item id="a" href="a.html" media-type="application/xhtml+xml"/><itemref idref="a"/>',
      'META-INF/encryption.xml': '<enc:CipherReference URI="a.html"/>',
    }),
    'empty.html': '<script>draw()</script>',
    'half.ipynb': '{"cells": [',
    'huge.docx': zipOf({ 'word/document.xml': '' }, 2 ** 30),
    'liar.odt': zipOf({ 'content.xml': paragraphs(2) }, 100),
    'locked.docx': Buffer.concat([compound, Buffer.from('EncryptedPackage', 'utf16le')]),
    'locked.odt': odtOf('', { 'META-INF/manifest.xml': '<manifest:encryption-data/>' }),
    'locked.pdf': sample('locked.pdf'),
    'none.bib': 'Just words.',
    'none.ris': 'Just words.',
    'old.doc': compound,
    'open.csv': 'a,b\n1,"2\n3,4',
    'photo.jpg': 'kelp',
  });
  expect(await skipped()).toEqual([
    'file:bomb.odt: it unpacks to over 200 times its size',
    'file:cut.docx: it is damaged, or not a Word document',
    'file:drm.epub: it is locked by DRM',
    'file:empty.html: it has no text',
    'file:half.ipynb: it is damaged, or not a Jupyter notebook',
    'file:huge.docx: it unpacks to over 32 MiB',
    'file:liar.odt: it is damaged, or not an OpenDocument text',
    'file:locked.docx: it needs a password',
    'file:locked.odt: it needs a password',
    'file:locked.pdf: it needs a password',
    'file:none.bib: it has no BibTeX entries',
    'file:none.ris: it has no RIS entries',
    'file:old.doc: .doc files are not read. Save it as .docx',
    'file:open.csv: line 2 has a quotation mark that is not closed, or not doubled',
    'file:photo.jpg: .jpg files are not read',
  ]);
});

test('the manual shows what a search of such a folder prints', async () => {
  const samples = ['locked.pdf', 'refs.bib', 'kelp.docx'].map((name) => [name, sample(name)]);
  const { source, skipped } = open({ ...Object.fromEntries(samples), 'old.doc': 'kelp' });
  const found = (await source.search({ query: 'urchins' })).map(({ id, title }) => `${id} ${title}`);
  const manual = readFileSync(new URL('../../docs/sources.md', import.meta.url), 'utf8');
  expect(manual).toContain([...(await skipped()), ...found].join('\n'));
});
