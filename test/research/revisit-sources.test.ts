import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { createNode } from '../../src/index.js';
import { fetchUnread } from '../../src/research/agent/fetch-unread.js';
import { Seen } from '../../src/research/agent/seen.js';
import { checkRechecks } from '../../src/research/citations/rechecks.js';
import { Library } from '../../src/research/sources/library.js';
import type { SourceSettings } from '../../src/research/sources/settings.js';
import { PATIENTLY } from '../support/daemon.js';
import { fakeJudge } from './fake-judge.js';
import { folderOf, stub, work, works } from './sources-support.js';

const RAISES = 'Coffee increases blood pressure in adults.';
const DENIES = 'Coffee does not increase blood pressure in adults.';

async function missionOver(sources: SourceSettings) {
  const client = await createNode({ research: { sources, agents: 2, judge: fakeJudge() } });
  onTestFinished(() => client.close());
  const { id } = await client.createMission({
    goal: 'How does coffee affect blood pressure?',
    hypotheses: ['Coffee increases blood pressure'],
    template: 'literature_review_continuous',
    cadence: 'manual',
    researchPolicy: { dualReview: false, scanContradictions: false },
  });
  async function cycle() {
    const { chain_id = '', cycle = 0 } = await client.runMission(id);
    await expect.poll(async () => (await client.getMission(id)).cycles[cycle - 1]?.status, PATIENTLY).toBe('completed');
    const { hypotheses: [hypothesis] = [], rechecks } = (await client.listCheckpoints(id)).at(-1) ?? {};
    const cards = await client.searchCards({ includeRetracted: true });
    return {
      chain_id,
      confidence: hypothesis?.confidence,
      rechecks,
      cards: cards.map(({ content, withdrawn }) => (withdrawn ? `${withdrawn}: ${content}` : content)).sort(),
    };
  }
  return { client, id, cycle };
}

async function missionOverTrial() {
  const path = folderOf({ 'trial.md': `# Trial\n\n${RAISES}\n` });
  const mission = await missionOver({ files: { path } });
  const first = await mission.cycle();
  expect(first).toMatchObject({ confidence: 0.667, cards: [RAISES] });
  return { ...mission, path, file: join(path, 'trial.md'), first };
}

test('a quotation keeps its finding when it moves, and while its file cannot be read', async () => {
  const { client, cycle, file, first } = await missionOverTrial();
  const extract = (await client.getChain(first.chain_id)).steps.find(({ stage }) => stage === 'extract');
  expect(extract?.result?.citations?.[0]?.places).toEqual([{ quote: RAISES, place: { line: 3 } }]);

  writeFileSync(file, `# Trial\n\nWe recruited forty people.\n\n${RAISES}\n`);
  const moved = { confidence: 0.667, cards: [RAISES], rechecks: [{ standing: 'stands', place: { line: 5 } }] };
  expect(await cycle()).toMatchObject(moved);
  writeFileSync(file, Buffer.alloc(2_000));
  expect(await cycle()).toMatchObject(moved);
});

test('changed text is judged afresh, and a quotation that comes back counts again', async () => {
  const { client, id, cycle, file } = await missionOverTrial();
  writeFileSync(file, `# Trial\n\n${DENIES}\n`);
  expect(await cycle()).toMatchObject({ confidence: 0.333, cards: [DENIES, `changed: ${RAISES}`] });
  writeFileSync(file, `# Trial\n\n${RAISES}\n`);
  expect(await cycle()).toMatchObject({ confidence: 0.667, cards: [RAISES, `changed: ${DENIES}`] });
  expect(await client.verify(id)).toEqual({ ok: true, problems: [] });
});

test('a renamed file is cited by its new name, and a deleted one no longer counts', async () => {
  const { client, cycle, path, file } = await missionOverTrial();
  renameSync(file, join(path, 'final.md'));
  expect(await cycle()).toMatchObject({ confidence: 0.667, cards: [RAISES, `deleted: ${RAISES}`] });
  rmSync(join(path, 'final.md'));
  expect((await cycle()).confidence).toBe(0.5);
  expect(await client.searchCards({})).toEqual([]);
});

test("Crossref's notice of a retraction is read in the next cycle, whatever the node has cached", async () => {
  const trial = { DOI: '10.1000/trial', title: ['A trial'], abstract: RAISES };
  let isRetracted = false;
  const { baseUrl } = await stub(({ path }) => {
    if (path === '/works') return isRetracted ? works(0) : works(1, trial);
    return work({ ...trial, 'updated-by': isRetracted ? [{ DOI: '10.1000/notice', type: 'retraction' }] : [] });
  });
  const { cycle } = await missionOver({ crossref: { baseUrl } });
  expect(await cycle()).toMatchObject({ confidence: 0.667, cards: [RAISES] });
  isRetracted = true;
  expect(await cycle()).toMatchObject({ confidence: 0.5, cards: [`retracted: ${RAISES}`] });
});

test("a leader goes by its own folder, and without one only by the gather step's word", async () => {
  const claimed = { id: 'file:trial.md', quote: RAISES, standing: 'deleted' } as const;
  const standingsFor = async (settings: SourceSettings, isGathering: boolean) => {
    const request = { asked: [claimed], sources: ['files'] as const, isGathering };
    const checked = await checkRechecks(new Library(settings), request, new AbortController().signal);
    return checked.map(({ recheck }) => recheck?.standing);
  };
  const path = folderOf({ 'trial.md': RAISES });
  expect(await standingsFor({ files: { path } }, true)).toEqual(['stands']);
  expect(await standingsFor({ files: { path: folderOf({ 'trial.md': '' }) } }, true)).toEqual(['changed']);
  expect(await standingsFor({ files: { path: join(path, 'unmounted') } }, true)).toEqual([]);
  expect(await standingsFor({}, true)).toEqual(['deleted']);
  expect(await standingsFor({}, false)).toEqual([]);
});

test("a folder's best matches are read first, and its backlog ends", async () => {
  const notes = Array.from({ length: 520 }, (_, at) => [`note-${at}.txt`, `Coffee was served on day ${at}.`]);
  const library = new Library({ files: { path: folderOf({ ...Object.fromEntries(notes), 'trial.txt': RAISES }) } });
  const seen = new Seen([]);
  const { signal } = new AbortController();
  const read: string[] = [];
  for (let hasBacklog = true; hasBacklog; ) {
    const wanted = { library, queries: ['coffee blood pressure'], cursors: [], seen, signal, onProgress: () => {} };
    const fetched = await fetchUnread('files', wanted);
    for (const record of fetched.records) seen.add(record, 'chain');
    read.push(...fetched.records.map(({ id }) => id));
    hasBacklog = fetched.hasBacklog;
  }
  expect([read[0], read.length, new Set(read).size]).toEqual(['file:trial.txt', 500, 500]);
});
