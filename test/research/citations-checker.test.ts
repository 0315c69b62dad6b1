import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { researchPolicySchema } from '../../src/mission-kinds/research.js';
import { checkCitations, LOOKUP_DEADLINE_MS } from '../../src/research/citations/checker.js';
import { Library } from '../../src/research/sources/library.js';
import type { SourceSettings } from '../../src/research/sources/settings.js';
import { findingsShape } from '../../src/rules/knowledge/findings.js';
import { hasRecordings, startReplay } from '../support/replay.js';
import { article, articles, entry, feed, folderOf, hits, NO_SUCH_WORK, stub, work } from './sources-support.js';

const TRUE = 'Kelp slows the tide along the whole coast';
const FALSE = 'Kelp speeds the tide along the whole coast';
const DOI = 'doi:10.1000/kelp';

interface More {
  records?: unknown;
  hypotheses?: unknown[];
  policy?: object;
  signal?: AbortSignal;
}

function checkerOn(settings: SourceSettings) {
  const library = new Library(settings);
  return async (
    cards: unknown[],
    { records = [], hypotheses, policy, signal = new AbortController().signal }: More = {},
  ) => {
    const artifacts = [{ artifact_type: 'records', cid: '', size: 0, content: JSON.stringify(records) }];
    const report = await checkCitations(
      library,
      {
        policy: researchPolicySchema.parse({ sources: library.defaultSources, ...policy }),
        findings: z.object(findingsShape).parse({ cards, hypotheses }),
        inputs: [{ step_id: 'gather', memo: '', artifacts }],
      },
      signal,
    );
    return { ...report, statuses: report.citations.map(({ status }) => status) };
  };
}

const at = async (...answers: Parameters<typeof stub>) => ({ baseUrl: (await stub(...answers)).baseUrl, retries: 0 });
const citing = (id: string, more = {}, content = 'A finding.') => ({ content, citations: [{ id, ...more }] });
const gathered = (id: string, source: string, more = {}) => ({
  id,
  title: 'Tides',
  abstract: TRUE,
  authors: [],
  retracted: false,
  sources: [source],
  ...more,
});
const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));
const kelp = (more = {}) =>
  work({ DOI: '10.1000/kelp', title: ['Kelp and the tide: a field study'], abstract: TRUE, ...more });
const DOWN = { status: 503 };

test("a true citation is verified, and described in the source's own words", async () => {
  const check = checkerOn({ crossref: await at(kelp({ author: [{ family: 'Reef' }] })) });
  const report = await check([
    citing('10.1000/KELP', { title: 'Kelp and the Tide', quote: TRUE }, `“${TRUE}.” (https://doi.org/10.1000/kelp)`),
  ]);
  expect(report.problems).toEqual([]);
  expect(report.citations).toMatchObject([
    { card: 0, id: DOI, status: 'verified', title: 'Kelp and the tide: a field study', authors: ['Reef'] },
  ]);
});

test.each([
  ['an invented DOI', citing('10.1000/none'), 'not_found', 'was not found'],
  ['an invented DOI in the text', 'It does (10.1000/none).', 'not_found', 'was not found'],
  ['something that is no ID', citing('Reef 2024'), 'not_found', 'is not a DOI'],
  ['another title', citing(DOI, { title: 'Coral and the tide' }), 'mismatched', 'but its title is'],
  ['an invented quotation', citing(DOI, { quote: FALSE }), 'verified', 'is not in it'],
  ['an invented passage', citing(DOI, { quote: TRUE }, `It says "${FALSE}".`), 'verified', 'in no source'],
  ['a true quotation with more added', citing(DOI, { quote: TRUE }, `"${TRUE} never"`), 'verified', 'in no source'],
  ['a source outside the policy', citing('arXiv:2403.00001'), 'unchecked', "outside this mission's sources (crossref)"],
  ['no citation', 'It does.', undefined, 'cites nothing'],
])('%s is a problem, whatever the gathered records say', async (_, card, status, problem) => {
  const check = checkerOn({ crossref: await at(({ path }) => (path.endsWith('kelp') ? kelp() : NO_SUCH_WORK)) });
  const forged = [DOI, 'doi:10.1000/none'].map((id) =>
    gathered(id, 'crossref', { title: 'Coral and the tide', abstract: FALSE }),
  );
  const report = await check([card], { records: forged });
  expect(report.problems).toEqual(saying(problem));
  expect(report.problems[0]).toMatch(/^Card 1 /);
  expect(report.statuses[0]).toBe(status);
});

test('a retracted work may be cited only by a card that says so', async () => {
  const check = checkerOn({ crossref: await at(kelp({ 'updated-by': [{ type: 'retraction' }] })) });
  const contents = [
    'It shows this.',
    'This was later retracted.',
    'It has not been retracted.',
    'Clot retraction is slow.',
  ];
  const report = await check(contents.map((content) => citing(DOI, {}, content)));
  expect(report.statuses).toEqual(Array(4).fill('retracted'));
  expect(report.problems).toEqual(saying('Card 1', 'Card 3', 'Card 4'));
});

test('a source that knows of retractions is asked about a paper from one that does not', async () => {
  const arxiv = await at(feed(1, entry('2403.00001v1', 'Tides', '<arxiv:doi>10.1000/kelp</arxiv:doi>')));
  const check = checkerOn({ arxiv, crossref: await at(kelp({ 'updated-by': [{ type: 'retraction' }] })) });
  expect((await check([citing('2403.00001')])).statuses).toEqual(['retracted']);
});

test('a quotation is sought in each allowed source that has the work', async () => {
  const found = article(
    '7',
    `<ELocationID EIdType="doi">10.1000/kelp</ELocationID><Abstract><AbstractText>${TRUE}</AbstractText></Abstract>`,
  );
  const check = checkerOn({
    crossref: await at(kelp({ abstract: undefined })),
    pubmed: await at(hits(1, '7'), articles(found)),
  });
  expect(await check([citing(DOI, { quote: TRUE })])).toMatchObject({ statuses: ['verified'], problems: [] });
  expect((await check([citing(DOI, { quote: TRUE })], { policy: { sources: ['crossref'] } })).problems).toHaveLength(1);
});

test('a gathered record can point to where a DOI is, but the source must confirm it', async () => {
  const check = checkerOn({
    arxiv: await at(feed(1, entry('2403.00001v1', 'Tides', '<arxiv:doi>10.1000/kelp</arxiv:doi>'))),
  });
  const records = [gathered('arxiv:2403.00001', 'arxiv', { otherIds: [DOI, 'doi:10.1000/none'] })];
  expect((await check([citing(DOI), citing('10.1000/none')], { records })).statuses).toEqual(['verified', 'not_found']);
});

test('IDs are asked for together, and a malformed one does not spoil the rest', async () => {
  const refusal = { status: 400, body: feed(1, '<entry><id>http://arxiv.org/api/errors#x</id></entry>') };
  const arxiv = await stub(({ query }) =>
    query.id_list?.includes('2499') ? refusal : feed(2, entry('2403.00001v1'), entry('2403.00002v1')),
  );
  const report = await checkerOn({ arxiv: { baseUrl: arxiv.baseUrl } })(
    ['2403.00001', '2403.00002', '2499.00001'].map((id) => citing(id)),
  );
  expect(report.statuses).toEqual(['verified', 'verified', 'not_found']);
  expect(arxiv.requests).toHaveLength(3);
});

describe('when the source cannot be asked', () => {
  test.each([
    ['crossref', DOI],
    ['files', 'file:a.md'],
  ])('%s: only what was gathered passes, as unchecked', async (source, id) => {
    const check = checkerOn({ crossref: await at(DOWN) });
    const more = { records: [7, gathered(id, source)], policy: { sources: [source] } };
    expect(await check([citing(id, { quote: TRUE })], more)).toMatchObject({ statuses: ['unchecked'], problems: [] });
    expect((await check([citing(id, { quote: FALSE })], more)).problems).toEqual(saying('is not in it'));
    expect((await check([citing(id, { title: 'Coral' })], more)).statuses).toEqual(['mismatched']);
    expect(
      (await check([citing(id)], { ...more, records: [gathered(id, source, { retracted: true })] })).problems,
    ).toEqual(saying('retracted'));
    for (const records of ['no list', [gathered(id, 'pubmed')]]) {
      expect(await check([citing(id)], { ...more, records })).toMatchObject({
        statuses: ['unchecked'],
        problems: saying('not among the gathered'),
      });
    }
  });

  test('a record is not trusted because some other source is down', async () => {
    const check = checkerOn({
      arxiv: await at(feed(0)),
      crossref: await at(NO_SUCH_WORK),
      'semantic-scholar': await at(DOWN),
    });
    const records = [gathered(DOI, 'crossref'), gathered('arxiv:2403.00001', 'semantic-scholar')];
    expect((await check([citing(DOI), citing('2403.00001')], { records })).problems).toEqual(
      saying('could not be asked', 'was not found'),
    );
  });

  test('a source that stalls counts as down at the deadline, and an abort rejects', async () => {
    vi.useFakeTimers();
    vi.stubGlobal(
      'fetch',
      (_: URL, { signal }: RequestInit) => new Promise((_, reject) => signal?.addEventListener('abort', reject)),
    );
    onTestFinished(() => void vi.useRealTimers().unstubAllGlobals());
    const check = checkerOn({ 'semantic-scholar': { baseUrl: 'http://127.0.0.1/stalled' } });
    const report = check([citing(DOI)], { records: [gathered(DOI, 'semantic-scholar')] });
    await vi.advanceTimersByTimeAsync(LOOKUP_DEADLINE_MS);
    expect(await report).toMatchObject({ statuses: ['unchecked'], problems: [] });

    const ending = new AbortController();
    const aborted = check([citing(DOI)], { signal: ending.signal });
    ending.abort('closed');
    await expect(aborted).rejects.toBe('closed');
  });
});

test('a file is checked as it now stands, and IDs inside a quotation are not citations', async () => {
  const quote = `${TRUE}, says 10.1000/elsewhere`;
  const path = folderOf({ 'notes/a b.md': `# Tides\n\n${quote}.` });
  const check = checkerOn({ files: { path } });
  const card = citing('file:notes/a b.md', { quote, title: 'a b.md' }, `"${quote}"`);
  expect(await check([card])).toMatchObject({ statuses: ['verified'], problems: [] });
  expect((await check([{ ...card, content: 'See 10.1000/elsewhere.' }])).problems).toEqual(saying('outside'));
  writeFileSync(join(path, 'notes/a b.md'), FALSE);
  expect((await check([card])).problems).toEqual(saying('is not in it'));
});

test("a hypothesis's evidence is checked too", async () => {
  const check = checkerOn({ files: { path: folderOf({ 'a.md': TRUE }) } });
  const evidence = [
    `"${TRUE}" [file:a.md]`,
    'It stands to reason.',
    `"${TRUE}"`,
    `"${FALSE}" (file:a.md)`,
    'See file:b.md.',
  ];
  const report = await check([], { hypotheses: [{ id: 'h1', evidence }] });
  expect(report.problems).toEqual(
    saying(
      'Evidence 2 of hypothesis h1 cites nothing',
      'Evidence 4 of hypothesis h1 quotes',
      'Evidence 5 of hypothesis h1 cites file:b.md',
    ),
  );
  expect(report.citations.map(({ card, id }) => [card, id])).toEqual([
    [undefined, 'file:a.md'],
    [undefined, 'file:b.md'],
  ]);
});

test("without extractCitations nothing is looked up, but the policy's sources still hold", async () => {
  const crossref = await stub(NO_SUCH_WORK);
  const cards = [citing(DOI, { quote: FALSE }), 'No citation.', 'PMID 7'];
  const report = await checkerOn({ crossref: { baseUrl: crossref.baseUrl } })(cards, {
    policy: { extractCitations: false },
  });
  expect(report).toMatchObject({ statuses: ['unchecked', 'unchecked'], problems: saying('pmid:7, which is outside') });
  expect(crossref.requests).toEqual([]);
});

test.skipIf(!hasRecordings())(
  'the recorded retraction is caught by DOI and by PMID, and the correction and the notice pass',
  async () => {
    const replay = await startReplay();
    onTestFinished(replay.close);
    const ids = [
      '10.1016/S0140-6736(97)11096-0',
      'PMID 9500320',
      '10.1371/journal.pone.0033693',
      '10.1016/s0140-6736(10)60175-4',
      '10.1371/notarealdoi',
    ];
    const report = await checkerOn(replay.settings)(ids.map((id) => `A finding (${id}).`));
    expect(report.statuses).toEqual(['retracted', 'retracted', 'verified', 'verified', 'not_found']);
    expect(report.problems).toEqual(saying('Card 1', 'Card 2', 'Card 5'));
  },
);
