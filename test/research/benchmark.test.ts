/** `npm run bench:research`, on a corpus that is small enough to work its figures out by hand. */
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { figuresOf } from '../../scripts/bench/research/figures.js';
import type { Claim } from '../../scripts/bench/research/scifact.js';
import { tempFolder } from '../support/daemon.js';
import { startScript } from '../support/program.js';

const CORPUS = [
  { doc_id: 1, title: 'A trial', abstract: ['We recruited forty adults.', 'Coffee raised their blood pressure.'] },
  { doc_id: 2, title: 'A survey', abstract: ['Penguins huddle through the winter.'] },
  { doc_id: 3, title: 'A cohort', abstract: ['Green tea was drunk before sleep.', 'Nobody rested any better.'] },
];

const claim = (id: number, text: string, cited: number, label?: 'SUPPORT' | 'CONTRADICT'): Claim => ({
  id,
  claim: text,
  cited_doc_ids: [cited],
  evidence: label ? { [cited]: [{ label, sentences: [1] }] } : {},
});
const COFFEE = claim(1, 'Coffee raises blood pressure.', 1, 'SUPPORT');
const TEA = claim(3, 'Green tea improves sleep.', 3, 'CONTRADICT');
const OPEN = claim(4, 'Volcanoes cool oceans.', 3);
// The second has the same evidence as the first, which it would find only as a repeat if they shared a pool.
const CLAIMS = [COFFEE, { ...COFFEE, id: 2 }, TEA, OPEN, claim(5, 'Penguins huddle.', 2)];

function dataFolder(): string {
  const folder = tempFolder();
  const lines = (items: object[]) => items.map((item) => `${JSON.stringify(item)}\n`).join('');
  writeFileSync(join(folder, 'corpus.jsonl.gz'), gzipSync(lines(CORPUS)));
  writeFileSync(join(folder, 'claims_train.jsonl'), lines(CLAIMS));
  return folder;
}

const bench = (...args: string[]) => startScript('bench:research', args).finished;

test('it prints each figure beside the baseline and the target, for the held-out claims', async () => {
  const { code, stdout, stderr } = await bench(dataFolder());
  expect(code, stderr).toBe(0);
  expect(stderr).toContain('models pull');
  expect(stdout).toContain('3 abstracts. Split held-out: 4 searched, 4 researched.');
  expect(stdout).toMatch(/nDCG@10 +0\.750 .* 0\.750 .* at least 0\.67: met/);
  expect(stdout).toMatch(/by document +100% \(3\/3; 44% to 100%\) +100% \(3\/3; 44% to 100%\) +at least 75%: met/);
  expect(stdout).toMatch(/by sentence +67% \(2\/3.* 67% \(2\/3.* at least 75%: MISSED/);
  expect(stdout).toMatch(/Open claims given a verdict +0% \(0\/1.* 0% \(0\/1.* no verdict: met/);
  expect(stdout).toMatch(/First search in a new process +[\d.,]+ ms +[\d.,]+ ms/);
}, 180_000);

test('it refuses a folder that holds other files, and writes nothing there', async () => {
  const folder = dataFolder();
  const { code, stderr } = await bench(folder, '--documents', folder, '--mode', 'words');
  expect([code, stderr]).toEqual([2, expect.stringContaining('is not from this corpus')]);
  expect(readdirSync(folder)).toHaveLength(2);
});

test('ranks are discounted, and only a verdict that takes a side is right or reversed', () => {
  const verdicts = [
    [COFFEE, 'supported'],
    [TEA, 'contradicted'],
    [TEA, 'supported'],
    [COFFEE, 'mixed'],
    [OPEN, 'contradicted'],
    [OPEN, 'mixed'],
  ] as const;
  const fourth = [2, 2, 2, 1].map((docId) => ({ docIds: [docId], text: 'Coffee raised their blood pressure.' }));
  const answers = verdicts.map(([one, verdict]) => ({ claim: one, verdict, findings: fourth }));
  const searches = [{ claim: COFFEE, docIds: [2, 3, 1] }];
  expect(figuresOf({ searches, answers, firstSearchMs: 1 }, CORPUS)).toMatchObject({
    ndcg: { value: 0.5 },
    byDocument: { value: 0 },
    right: { value: 0.5, of: 4 },
    reversed: { value: 0.25 },
    openWithVerdict: { value: 0.5, of: 2 },
  });
});
