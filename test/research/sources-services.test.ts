import { afterEach, describe, expect, test, vi } from 'vitest';
import { retryAfterMs } from '../../src/agents/retry-after.js';
import { createSource } from '../../src/research/sources/create-source.js';
import { MAX_REPLY_BYTES } from '../../src/research/sources/http/exchange.js';
import { policyFor } from '../../src/research/sources/http/request-policy.js';
import { article, articles, entry, feed, hits, NO_SUCH_WORK, sourceOn, stub, work, works } from './sources-support.js';

const SERVICES = ['arxiv', 'pubmed', 'crossref', 'semantic-scholar'] as const;
const query = 'kelp';
const unavailable = { code: 'unavailable' };
const PAPER = { paperId: 'a'.repeat(40), title: 'Kelp' };

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllGlobals();
  vi.unstubAllEnvs();
});

describe('queries', () => {
  test.each([
    [
      'arxiv',
      feed(0),
      {
        search_query: expect.stringMatching(
          /^all:kelp AND all:ti AND all:"sea-urchin" AND all:pt AND all:"cold or warm" AND all:x AND all:1 AND submittedDate:\[202601020304 TO \d{8}2359\]$/,
        ),
      },
    ],
    [
      'pubmed',
      hits(0),
      {
        term: 'kelp AND ti AND "sea-urchin" AND pt AND "cold or warm" AND x AND 1',
        datetype: 'edat',
        mindate: '2026/01/02',
        maxdate: expect.stringMatching(/^\d{4}\/\d\d\/\d\d$/),
      },
    ],
    [
      'crossref',
      works(0),
      { query: 'kelp OR ti sea-urchin pt cold OR warm x 1', filter: 'from-created-date:2026-01-02' },
    ],
    [
      'semantic-scholar',
      '{"total":0}',
      { query: 'kelp OR ti sea urchin pt cold OR warm x 1', publicationDateOrYear: '2026-01-02:' },
    ],
  ] as const)('%s gets words and a date, and none of the syntax typed', async (name, empty, expected) => {
    const { source, requests } = await sourceOn(name, [empty]);
    const typed = 'kelp) OR ti:sea-urchin[pt] "cold OR warm" &x=1*"';
    expect(await source.search({ query: typed, since: new Date('2026-01-02T03:04:05Z') })).toEqual([]);
    expect(requests[0]?.query).toMatchObject(expected);
  });

  test('bad input is refused before any request', async () => {
    const { source, requests } = await sourceOn('arxiv', [feed(0)]);
    for (const bad of [
      { query: ' ?! ' },
      { query, limit: 0 },
      { query, since: 'last week' },
      { query, since: Number.NaN },
    ]) {
      await expect(source.search(bad)).rejects.toMatchObject({ code: 'invalid_input' });
    }
    for (const id of ['abc', '10.1000/x', ''])
      await expect(source.lookup(id)).rejects.toMatchObject({ code: 'invalid_input' });
    expect(requests).toEqual([]);
    expect(() => createSource('scopus' as 'arxiv')).toThrow(/use one of arxiv/);
    expect(() => createSource('files')).toThrow(/path: is required/);
    expect(() => createSource('arxiv', { baseUrl: 'nowhere' })).toThrow(/baseUrl/);
  });
});

describe('arXiv', () => {
  test('an empty page in mid-result is asked for again, and is a failure if it stays empty', async () => {
    const cured = await sourceOn('arxiv', [feed(2, entry('2403.00001v1')), feed(0), feed(2, entry('2403.00002v1'))]);
    expect(await cured.source.search({ query })).toHaveLength(2);
    expect(cured.requests.map(({ query }) => query.start)).toEqual(['0', '1', '1']);
    const stuck = await sourceOn('arxiv', [feed(2, entry('2403.00001v1')), feed(2)]);
    await expect(stuck.source.search({ query })).rejects.toMatchObject(unavailable);
  });

  test('entries are matched by ID and version, and a withdrawal is read from the comment', async () => {
    const comment = (text: string) => `<arxiv:comment>${text}</arxiv:comment>`;
    const { source } = await sourceOn('arxiv', [
      feed(
        3,
        entry('2403.00001v9', 'Old\n  tides', comment('Cites a withdrawn study')),
        entry('2403.00001v10', 'New', comment('This paper has been withdrawn')),
      ),
    ]);
    expect(await source.lookupMany(['2403.00009', '2403.00001', '2403.00001v9'])).toMatchObject([
      undefined,
      { title: 'New', retracted: true },
      { title: 'Old tides', retracted: false },
    ]);
  });
});

describe('a retraction that only words show', () => {
  test.each([
    ['arXiv admin note: This submission has been withdrawn by arXiv administrators for its language', true],
    ['arXiv admin note: withdrawn by arXiv administrators', true],
    ['arXiv admin note: This version has been removed by arXiv administrators', true],
    ['9 pages, 2 figures. The paper is withdrawn, as Lemma 4 is wrong', true],
    ['9 pages, paper withdrawn', true],
    ['We have decided to withdraw this manuscript from arXiv', true],
    ['Withdrawn', true],
    ['arXiv admin note: text overlap with arXiv:2403.00002, which has been withdrawn', false],
    ['This paper was withdrawn from a workshop, and is now longer', false],
    ['Withdrawn by the authors from a workshop', false],
    ['Replaces our withdrawn preprint', false],
    ['Withdrawn patients are counted in Table 2', false],
  ])('arXiv: "%s" gives %s', async (comment, retracted) => {
    const reply = feed(1, entry('2403.00001v2', 'Tides', `<arxiv:comment>${comment}</arxiv:comment>`));
    const { source } = await sourceOn('arxiv', [reply]);
    expect(await source.lookup('2403.00001')).toMatchObject({ retracted });
  });

  test.each([
    ['WITHDRAWN: Kelp and tides', true],
    ['RETRACTED ARTICLE: Kelp and tides', true],
    ['[Retracted] Kelp and tides', true],
    ['Retraction: Kelp and tides', false],
    ['Withdrawn behaviour in otters', false],
  ])('every service: the title "%s" gives %s', async (title, retracted) => {
    const replies = {
      arxiv: [feed(1, entry('2403.00001v1', title))],
      pubmed: [hits(1, '7'), articles(article('7').replace('Otters and kelp', title))],
      crossref: [works(1, { DOI: '10.1000/a', title: [title] })],
      'semantic-scholar': [JSON.stringify({ total: 1, data: [{ ...PAPER, title }] })],
    };
    for (const name of SERVICES) {
      const { source } = await sourceOn(name, replies[name]);
      expect(await source.search({ query }), name).toMatchObject([{ retracted }]);
    }
  });

  test('a notice that takes the marked title is not itself retracted', async () => {
    const updating = (DOI: string) => ({
      DOI: '10.1000/a',
      title: ['Retracted: Kelp'],
      'update-to': [{ DOI, type: 'retraction' }],
    });
    const { source } = await sourceOn('crossref', [work(updating('10.1000/b')), work(updating('10.1000/A'))]);
    expect(await source.lookupMany(['10.1000/a', '10.1000/a'])).toMatchObject([
      { retracted: false },
      { retracted: true },
    ]);
  });
});

test('arXiv is asked again after a 406, with which it throttles, and other services are not', async () => {
  const arxiv = await sourceOn('arxiv', [{ status: 406, body: '' }, feed(1, entry('2403.00001v1'))]);
  expect(await arxiv.source.search({ query })).toMatchObject([{ title: 'Tides' }]);
  const throttled = await sourceOn('arxiv', [{ status: 406, body: '' }]);
  await expect(throttled.source.search({ query })).rejects.toThrow('it is limiting requests (406)');
  const crossref = await sourceOn('crossref', [{ status: 406, body: '' }]);
  await expect(crossref.source.search({ query })).rejects.toMatchObject(unavailable);
  expect([throttled.requests.length, crossref.requests.length]).toEqual([4, 1]);
});

test("Semantic Scholar's papers with no known day are found from any day of their year", async () => {
  const papers = [
    { paperId: 'a'.repeat(40), title: 'New', year: 2026, publicationDate: '2026-06-10' },
    { paperId: 'b'.repeat(40), title: 'Older', year: 2026, publicationDate: '2026-02-10' },
    { paperId: 'c'.repeat(40), title: 'No day', year: 2026, publicationDate: null },
    { paperId: 'd'.repeat(40), title: 'Last year', year: 2025, publicationDate: null },
  ];
  const { source } = await sourceOn('semantic-scholar', [
    (asked) => {
      const [from = '', to] = `${asked.query.publicationDateOrYear}`.split(':');
      const data = papers.filter(({ year, publicationDate }) => {
        const day = publicationDate ?? `${year}-01-01`;
        return day >= from && (!to || day <= to);
      });
      return JSON.stringify({ total: data.length, data });
    },
  ]);
  const titlesSince = async (since: string) => (await source.search({ query, since })).map(({ title }) => title);
  expect(await titlesSince('2026-06-01')).toEqual(['New', 'No day']);
  expect(await titlesSince('2026-01-01')).toEqual(['New', 'Older', 'No day']);
});

describe('PubMed', () => {
  test('pages keep the order of the search', async () => {
    const { source, requests } = await sourceOn('pubmed', [
      hits(3, '2', '1'),
      articles(article('1'), article('2')),
      hits(3, '3'),
      articles(article('3')),
    ]);
    expect((await source.search({ query })).map(({ id }) => id)).toEqual(['pmid:2', 'pmid:1', 'pmid:3']);
    expect(requests[2]?.query.retstart).toBe('2');
  });

  test.each([
    '{"esearchresult":{"ERROR":"Backend\nfailed"}}',
    '<eSearchResult><Count>0</Count><ERROR>Backend failed</ERROR></eSearchResult>',
  ])('a failed search is not zero hits: %j', async (body) => {
    const { source } = await sourceOn('pubmed', [body]);
    await expect(source.search({ query })).rejects.toThrow('pubmed is unavailable: Backend failed.');
  });

  test('either sign of retraction counts, and no other kind of notice', async () => {
    const linked = (type: string) =>
      `<CommentsCorrectionsList><CommentsCorrections RefType="${type}"><PMID>99</PMID></CommentsCorrections></CommentsCorrectionsList>`;
    const typed = '<PublicationTypeList><PublicationType UI="D016441"/></PublicationTypeList>';
    const others = ['RetractionIn', 'RetractionOf', 'ErratumIn', 'ExpressionOfConcernIn'].map((type, at) =>
      article(`${at + 2}`, '', linked(type)),
    );
    const { source } = await sourceOn('pubmed', [articles(article('1', typed), ...others)]);
    const found = await source.lookupMany(['1', '2', '3', '4', '5', '99']);
    expect(found.map((one) => one?.retracted)).toEqual([true, true, false, false, false, undefined]);
  });

  test('a DOI is found only in an article that bears it', async () => {
    const bearer = article('7', '<ELocationID EIdType="doi">10.1000/KELP</ELocationID>');
    const { source, requests } = await sourceOn('pubmed', [hits(2, '6', '7'), articles(article('6'), bearer)]);
    expect(await source.lookupMany(['10.1000/kelp', '10.1000/other'])).toMatchObject([{ id: 'pmid:7' }, undefined]);
    expect(requests[0]?.query.term).toBe('"10.1000/kelp"[doi] OR "10.1000/other"[doi]');
  });
});

describe('Crossref', () => {
  test('a repeated cursor is not the end, and a later page is not retried', async () => {
    const page = (name: string) => works(3, { DOI: `10.1000/${name}` });
    const whole = await sourceOn('crossref', [page('a'), page('b'), page('c')]);
    expect(await whole.source.search({ query })).toHaveLength(3);
    expect(whole.requests.map(({ query }) => query.cursor)).toEqual(['*', 'a+b=', 'a+b=']);
    const broken = await sourceOn('crossref', [page('a'), { status: 500 }, page('c')]);
    await expect(broken.source.search({ query })).rejects.toMatchObject(unavailable);
  });

  test('markup, odd authors and updates', async () => {
    const { source } = await sourceOn('crossref', [
      work({
        DOI: '10.1000/A#1',
        title: ['CO<sub>2</sub> &amp;\n <i>kelp</i>'],
        abstract: '<jats:title>Abstract</jats:title><jats:p>It grew (p < 0.05).</jats:p><jats:p>Then not.</jats:p>',
        author: [{ family: 'Reef' }, { name: 'The Kelp Group' }],
        'updated-by': [{ type: 'correction' }, { type: 'retraction' }],
      }),
      work({
        DOI: '10.1000/b',
        'update-to': [{ type: 'retraction' }],
        'updated-by': [{ type: 'expression_of_concern' }],
      }),
    ]);
    expect(await source.lookupMany(['10.1000/a#1', '10.1000/b'])).toMatchObject([
      {
        title: 'CO2 & kelp',
        abstract: 'It grew (p < 0.05). Then not.',
        authors: ['Reef', 'The Kelp Group'],
        url: 'https://doi.org/10.1000/a%231',
        retracted: true,
      },
      { retracted: false },
    ]);
  });

  test('only its own 404 means that there is no such work', async () => {
    const { source } = await sourceOn('crossref', [NO_SUCH_WORK, { status: 404, body: '<html>No route</html>' }]);
    expect(await source.lookup('10.1000/a')).toBeUndefined();
    await expect(source.lookup('10.1000/a')).rejects.toMatchObject(unavailable);
  });

  test('an alias is followed within the service, and a redirect elsewhere is not', async () => {
    const elsewhere = await stub('');
    const moved = (location: string) => ({ status: 301, headers: { location } });
    const { source } = await sourceOn('crossref', [
      moved('/works/10.1000/main'),
      work({ DOI: '10.1000/main' }),
      moved(elsewhere.baseUrl),
    ]);
    expect(await source.lookup('10.1000/alias')).toMatchObject({
      id: 'doi:10.1000/main',
      otherIds: ['doi:10.1000/alias'],
    });
    await expect(source.lookup('10.1000/a')).rejects.toThrow(/redirects to/);
    expect(elsewhere.requests).toEqual([]);
  });
});

test('Semantic Scholar gets IDs in its own form, and no ID changes the route', async () => {
  const { source, requests } = await sourceOn('semantic-scholar', [
    JSON.stringify([PAPER, null]),
    JSON.stringify(PAPER),
  ]);
  expect(await source.lookupMany(['arXiv:2403.00001v2', 'PMID: 7'])).toMatchObject([
    { title: 'Kelp', authors: [] },
    undefined,
  ]);
  expect(JSON.parse(requests[0]?.body ?? '')).toEqual({ ids: ['ARXIV:2403.00001', 'PMID:7'] });
  await source.lookup('10.1000/../../search?x');
  expect(requests[1]?.path).toBe('/paper/DOI:10.1000/../../search?x');
});

describe('failures', () => {
  test.each(SERVICES)('%s: no broken reply passes for an empty one', async (name) => {
    const cut = [feed(1, entry('2403.00001v1')).slice(0, -7), '{"message":{"items":['];
    for (const answer of ['', '{}', '<html><body>Sorry</body></html>', ...cut, { status: 429 }, { status: 503 }]) {
      const { source, requests } = await sourceOn(name, [answer], { retries: 1 });
      await expect(source.search({ query })).rejects.toMatchObject(unavailable);
      expect(requests).toHaveLength(2);
    }
  });

  test('a closed port, a stalled reply and an endless one', async () => {
    const closed = await stub('');
    await closed.close();
    await expect(createSource('arxiv', { baseUrl: closed.baseUrl, retries: 0 }).search({ query })).rejects.toThrow(
      /ECONNREFUSED/,
    );
    const stalled = await sourceOn('arxiv', [() => new Promise(() => {})], { timeoutMs: 20, retries: 0 });
    await expect(stalled.source.search({ query })).rejects.toThrow('no reply within 20 ms');
    const huge = await sourceOn('arxiv', [{ body: Buffer.alloc(MAX_REPLY_BYTES + 1) }]);
    await expect(huge.source.search({ query })).rejects.toThrow(/over 32 MiB/);
  });

  test('an abort ends a request in flight and one in the queue, and later ones go on', async () => {
    const { source, requests } = await sourceOn('arxiv', [() => new Promise(() => {}), feed(0)]);
    const ending = new AbortController();
    const both = Promise.allSettled([1, 2].map(() => source.search({ query, signal: ending.signal })));
    await vi.waitUntil(() => requests.length === 1, { interval: 5, timeout: 20_000 });
    ending.abort('enough');
    expect(await both).toMatchObject([{ reason: 'enough' }, { reason: 'enough' }]);
    expect(await source.search({ query })).toEqual([]);
    expect(requests).toHaveLength(2);
  });

  test.each([
    ['pubmed', { query: { api_key: 'se/cret', email: 'me@example.org' } }],
    ['crossref', { headers: { 'crossref-plus-api-token': 'Bearer se/cret' }, query: { mailto: 'me@example.org' } }],
    ['semantic-scholar', { headers: { 'x-api-key': 'se/cret' } }],
  ] as const)('%s is sent its key from the environment, and no error shows it', async (name, expected) => {
    for (const variable of ['NCBI_API_KEY', 'CROSSREF_API_KEY', 'SEMANTIC_SCHOLAR_API_KEY'])
      vi.stubEnv(variable, 'se/cret');
    const echo = 'bad key se/cret or se%2Fcret';
    const body = JSON.stringify(name === 'crossref' ? { message: [{ message: echo }] } : { error: echo });
    const { source, requests } = await sourceOn(name, [{ status: 403, body }], { contact: 'me@example.org' });
    const error = await source.search({ query }).catch((thrown) => thrown);
    expect(requests).toMatchObject([expected]);
    expect(error.message).toContain('bad key [key] or [key]');
    expect(error.cause).toBeUndefined();
  });
});

describe('pace', () => {
  let bases = 0;
  /** Answers in place of the network, and notes the time of each request on a fake clock. */
  function onFakeClock(...replies: ResponseInit[]) {
    vi.useFakeTimers();
    const times: number[] = [];
    const start = performance.now();
    vi.stubGlobal('fetch', async () => {
      const init = replies[times.push(performance.now() - start) - 1];
      return new Response('{"total":0}', init);
    });
    const baseUrl = `http://127.0.0.1/${bases++}`;
    const search = (settings: object, base = baseUrl) =>
      createSource('semantic-scholar', { baseUrl: base, ...settings })
        .search({ query })
        .catch((error: Error) => error.message);
    return { times, search, baseUrl };
  }

  /** Moves the clock only while the work waits for nothing else. */
  async function passingTime(work: Promise<unknown>) {
    let isDone = false;
    void work.finally(() => (isDone = true));
    while (!isDone) {
      await vi.dynamicImportSettled();
      await vi.advanceTimersToNextTimerAsync();
    }
  }

  test("each service's published pace applies, except on loopback", () => {
    expect(SERVICES.map((name) => policyFor(name, {}).intervalMs)).toEqual([3_000, 370, 1_000, 1_000]);
    expect(policyFor('pubmed', { apiKey: 'k' }).intervalMs).toBe(100);
    expect(policyFor('crossref', { contact: 'me@example.org' })).toMatchObject({
      intervalMs: 334,
      recordIntervalMs: 100,
    });
    expect(policyFor('arxiv', { baseUrl: 'http://localhost:1' }).intervalMs).toBe(0);
    expect(policyFor('arxiv', { baseUrl: 'http://127.0.0.1.example' }).intervalMs).toBe(3_000);
  });

  test('sources with one base URL share a queue, and another base URL has its own', async () => {
    const { times, search, baseUrl } = onFakeClock();
    const bases = [baseUrl, `${baseUrl}/`, baseUrl, `${baseUrl}/other`];
    await passingTime(Promise.all(bases.map((base) => search({ intervalMs: 3_000 }, base))));
    expect(times).toEqual([0, 0, 3_000, 6_000]);
  });

  test('retries back off, and wait longer if told to', async () => {
    const { times, search } = onFakeClock(
      { status: 500 },
      { status: 429 },
      { status: 429, headers: { 'retry-after': '30' } },
    );
    const result = search({ retryDelayMs: 1_000 });
    await vi.runAllTimersAsync();
    expect(await result).toEqual([]);
    expect(times).toEqual([0, 1_000, 3_000, 33_000]);
    expect(retryAfterMs('Thu, 01 Jan 1970 00:00:09 GMT', 2_000)).toBe(7_000);
    for (const odd of ['soon', '1.2.3', 'Thu, 01 Jan 1970 00:00:01 GMT'])
      expect(retryAfterMs(odd, 2_000)).toBeUndefined();
  });

  test('a long Retry-After makes the source down, with no request, until it is over', async () => {
    const { times, search } = onFakeClock({ status: 429, headers: { 'retry-after': '600' } });
    expect([await search({}), await search({})]).toEqual(Array(2).fill(expect.stringContaining('for 600 s')));
    await vi.advanceTimersByTimeAsync(600_000);
    expect(await search({})).toEqual([]);
    expect(times).toEqual([0, 600_000]);
  });

  test("a reply's rate-limit headers slow it down", async () => {
    const { times, baseUrl } = onFakeClock({ headers: { 'x-rate-limit-limit': '1', 'x-rate-limit-interval': '2s' } });
    const source = createSource('semantic-scholar', { baseUrl, intervalMs: 100 });
    await passingTime(source.search({ query }).then(() => source.search({ query })));
    expect(times).toEqual([0, 2_000]);
  });
});
