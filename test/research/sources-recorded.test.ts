/** Every recorded reply, served unchanged. */
import { readdirSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Library } from '../../src/research/sources/library.js';
import { sourceRecordSchema } from '../../src/research/sources/record.js';
import type { ServiceName } from '../../src/research/sources/settings.js';
import { findData } from '../support/data.js';
import { hasRecordings, recorded, startReplay } from '../support/replay.js';
import { articles, sourceOn } from './sources-support.js';

const served = new Set<string>();
const query = 'anything';

function replaying(name: ServiceName, files: string[], status = 200, last: string[] = []) {
  for (const file of files) served.add(`${name}/${file}`);
  return sourceOn(name, [...files.map((file) => ({ status, body: recorded(`${name}/${file}`) })), ...last]);
}
const lookUp = async (name: ServiceName, file: string, id: string, status = 200) =>
  (await replaying(name, [file], status)).source.lookup(id);
const search = async (name: ServiceName, file: string, limit = 20, status = 200) =>
  (await replaying(name, [file], status)).source.search({ query, limit });
const failure = (code: string, words: string) => ({ code, message: expect.stringContaining(words) });

describe.skipIf(!hasRecordings())('recorded replies', () => {
  test('arXiv: two pages, lookups, no hits and an error that looks like a paper', async () => {
    const { source, requests } = await replaying('arxiv', ['search-page1.xml', 'search-page2.xml']);
    const records = await source.search({ query, limit: 20 });
    expect(new Set(records.map(({ id }) => id)).size).toBe(20);
    expect(
      records.filter((one) => one.title && one.abstract && one.year && one.authors[0] && !one.retracted),
    ).toHaveLength(20);
    expect(requests.map(({ query }) => query.start)).toEqual(['0', '10']);

    expect(await lookUp('arxiv', 'lookup.xml', '1605.08386')).toMatchObject({
      id: 'arxiv:1605.08386',
      title: 'Heat-bath random walks with Markov bases',
      authors: ['Caprice Stanley', 'Tobias Windisch'],
      year: 2016,
      url: 'https://arxiv.org/abs/1605.08386',
    });
    expect(await lookUp('arxiv', 'lookup-old-style-id.xml', 'quant-ph/0201082v1')).toMatchObject({
      id: 'arxiv:quant-ph/0201082',
      year: 2002,
    });
    expect((await lookUp('arxiv', 'lookup-title-is-zero.xml', '2104.12255v1'))?.title).toBe('0');
    expect(await lookUp('arxiv', 'empty.xml', '0000.0000')).toBeUndefined();
    expect(await search('arxiv', 'empty.xml')).toEqual([]);
    await expect(search('arxiv', 'error-bad-id.xml', 20, 400)).rejects.toMatchObject(
      failure('invalid_input', 'incorrect id format'),
    );
  });

  test.each([
    ['esearch.xml', 20, '41282813'],
    ['esearch-recent.xml', 100, /^\d{8}$/],
    ['esearch.json', 3, '32150788'],
  ])('PubMed: the IDs in %s are fetched', async (file, count, first) => {
    const { source, requests } = await replaying('pubmed', [file], 200, [articles()]);
    await source.search({ query, limit: count });
    const ids = requests[1]?.query.id?.split(',');
    expect(ids).toHaveLength(count);
    expect(ids?.[0]).toMatch(first);
  });

  test('PubMed: no hits are no failure, and a rate limit is not "no hits"', async () => {
    for (const file of ['esearch-empty.xml', 'esearch-empty.json']) {
      const { source, requests } = await replaying('pubmed', [file]);
      expect(await source.search({ query })).toEqual([]);
      expect(requests).toHaveLength(1);
    }
    for (const status of [429, 200]) {
      const error = await search('pubmed', 'error-rate-limit.json', 20, status).catch((thrown) => thrown);
      expect(error).toMatchObject(failure('unavailable', 'limit'));
      expect(error.message).not.toContain('IP');
    }
  });

  test('PubMed: articles of every shape', async () => {
    const { source } = await replaying('pubmed', ['efetch-two.xml']);
    expect(await source.lookupMany(['9997', '1', '12091962'])).toMatchObject([
      { id: 'pmid:9997', year: 1976, doi: '10.1016/0005-2795(76)90109-4', abstract: expect.stringMatching(/\w/) },
      undefined,
      { id: 'pmid:12091962', year: 1990, abstract: '', doi: undefined },
    ]);
    const structured = await lookUp('pubmed', 'efetch-structured-abstract.xml', '27797938');
    expect(structured?.abstract).toMatch(/^[A-Z]+: .+\n[A-Z]+: /);
    expect(`${structured?.title} ${structured?.abstract}`).not.toMatch(/<\/|&#/);
    expect(structured?.otherIds).toHaveLength(1);

    const mathml = await lookUp('pubmed', 'efetch-mathml-collective-author.xml', '29963580');
    expect(mathml?.abstract).toContain('inhaled He3/Xe129');
    expect(mathml?.authors.at(-1)).toMatch(/Research Network$/);
    expect((await lookUp('pubmed', 'efetch-medlinedate.xml', '151222'))?.year).toBe(1978);
    expect(await lookUp('pubmed', 'efetch-book.xml', '20301577')).toMatchObject({
      title: 'CACNA1C-Related Disorders',
      authors: ['Carlo Napolitano', 'Silvia G Priori'],
      venue: 'GeneReviews®',
      date: '2024-12-19',
      retracted: false,
    });
  });

  test('the retracted paper is flagged by Crossref and PubMed, and the corrected paper and the notice are not', async () => {
    const doi = '10.1016/s0140-6736(97)11096-0';
    expect(await lookUp('crossref', 'work-retracted.json', doi)).toMatchObject({ doi, year: 1998, retracted: true });
    expect(await lookUp('pubmed', 'efetch-retracted.xml', '9500320')).toMatchObject({
      doi,
      year: 1998,
      retracted: true,
    });
    expect((await lookUp('crossref', 'work-corrected.json', '10.1371/journal.pone.0033693'))?.retracted).toBe(false);
    expect(await search('crossref', 'list-retraction-notice.json')).toMatchObject([{ year: 2010, retracted: false }]);
  });

  test('Crossref: pages under one cursor, missing fields and JATS', async () => {
    const { source, requests } = await replaying('crossref', ['search.json', 'search-page2.json']);
    const records = await source.search({ query, limit: 40 });
    expect(records).toHaveLength(40);
    expect(records[0]).toMatchObject({ id: 'doi:10.1007/978-1-4302-0197-7_9', year: undefined });
    expect(requests[1]?.query.cursor).toBe(JSON.parse(recorded('crossref/search.json')).message['next-cursor']);
    expect((await search('crossref', 'list-missing-title.json', 2)).map(({ title }) => title)).toEqual(['Icônes', '']);
    expect((await lookUp('crossref', 'work-jats-abstract.json', '10.1002/jor.1100150407'))?.abstract).toMatch(
      /^Twenty.two [^<]+/,
    );
  });

  test('Crossref: no hits, an unknown DOI and errors', async () => {
    expect(await search('crossref', 'empty.json')).toEqual([]);
    expect(await lookUp('crossref', 'not-found.txt', '10.1371/notarealdoi', 404)).toBeUndefined();
    await expect(lookUp('crossref', 'error-validation.json', '10.1371/x', 400)).rejects.toMatchObject(
      failure('invalid_input', 'does not support'),
    );
    await expect(search('crossref', 'error-bad-cursor.json', 20, 404)).rejects.toMatchObject(
      failure('unavailable', 'Cursor'),
    );
  });

  test('Semantic Scholar: searches, a paper and a batch with a gap', async () => {
    const name = 'semantic-scholar';
    const records = await search(name, 'search.json', 100);
    expect(records).toHaveLength(JSON.parse(recorded(`${name}/search.json`)).data.length);
    expect(records.every(({ year, abstract }) => year === 1936 && typeof abstract === 'string')).toBe(true);

    const paged = await replaying(name, ['search-since-page1.json', 'empty.json']);
    expect(await paged.source.search({ query, since: '2024-01-01', limit: 150 })).toHaveLength(100);
    expect(paged.requests[1]?.query).toMatchObject({ offset: '100', publicationDateOrYear: '2024-01-01:' });
    expect(await lookUp(name, 'paper.json', '10.1016/j.addr.2015.01.008')).toMatchObject({
      doi: '10.1016/j.addr.2015.01.008',
      otherIds: expect.arrayContaining(['pmid:25666165']),
      year: 2015,
    });
    const ids = [
      'CorpusId:211530585',
      'CorpusId:470667',
      '10.2139/ssrn.2250500',
      '0f40b1f08821e22e859c6050916cec3667778613',
    ];
    const batch = await (await replaying(name, ['batch-with-null.json'])).source.lookupMany(ids);
    expect(batch.map((one) => one?.doi)).toEqual([
      undefined,
      '10.2139/ssrn.288970',
      '10.2139/ssrn.2250500',
      '10.1257/rct.1355',
    ]);
  });

  test('Semantic Scholar: no hits, an unknown paper and errors', async () => {
    const name = 'semantic-scholar';
    expect(await search(name, 'empty.json')).toEqual([]);
    expect(await lookUp(name, 'not-found.json', '10.1101/2024.04.01.587366', 404)).toBeUndefined();
    await expect(search(name, 'error-bad-field.json', 20, 400)).rejects.toMatchObject(
      failure('invalid_input', 'unknown'),
    );
    await expect(search(name, 'error-forbidden.json', 20, 403)).rejects.toMatchObject(
      failure('unavailable', 'API key'),
    );
  });

  test('the tests above left no recording out', () => {
    const files = readdirSync(findData('sources') ?? '', { recursive: true, encoding: 'utf8' });
    expect(files.filter((file) => file.includes('/') && !served.has(file))).toEqual([]);
  });

  test('what one node gathers from all four, another can look up', async () => {
    const replay = await startReplay();
    onTestFinished(replay.close);
    const [gatherer, other] = [new Library(replay.settings), new Library(replay.settings)];
    const sources = gatherer.defaultSources;
    const gathered = await gatherer.gather({ sources, queries: [query], limit: 7 });
    expect(gathered.sources).toEqual(sources.map((name) => ({ name, status: 'ok', count: 7 })));
    expect(gathered.records.filter(({ retracted }) => retracted).map(({ id }) => id)).toEqual(['pmid:9500320']);
    for (const record of gathered.records) {
      expect(await other.lookup(record.id, sources)).toEqual(sourceRecordSchema.parse(record));
    }
  });
});
