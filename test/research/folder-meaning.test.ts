import { cpSync, renameSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { progressLog } from '../../src/research/sources/progress-log.js';
import type { IndexProgress } from '../../src/research/sources/record.js';
import { filesIn, finder, notes, ownCache, wordEmbedder } from './folder-support.js';
import { folderOf } from './sources-support.js';

const entriesIn = (texts: string[]): string[] => texts.filter((text) => text.includes('Entry'));
const vectorFilesIn = (cache: string): string[] => filesIn(cache).filter((path) => path.includes('vectors'));

test.each([0, 0.75])('a synonym is found, and a foreign query finds nothing, from a base of %d', async (shared) => {
  ownCache();
  const path = folderOf({ 'a.txt': 'Seaweed forests', 'b.txt': 'Kelp forests', 'c.txt': 'Automobile engines' });
  expect(await finder(path)('kelp')).toEqual(['b.txt']);
  const find = finder(path, wordEmbedder({ shared }));
  expect(await find('kelp')).toEqual(['b.txt', 'a.txt']);
  expect(await find('car')).toEqual(['c.txt']);
  expect(await find('volcano')).toEqual([]);
  expect(await find('car', { since: Date.now() + 3_600_000 })).toEqual([]);
});

test('a long document is found by the meaning of one passage, and an edit embeds only what is near it', async () => {
  ownCache();
  const paragraphs = Array.from({ length: 60 }, (_, n) => `Minutes of meeting${n}. `.repeat(40));
  paragraphs[45] = 'Seaweed grows. '.repeat(60);
  const path = folderOf({ 'book.txt': paragraphs.join('\n\n'), 'a.txt': 'Minutes' });
  expect(await finder(path, wordEmbedder())('kelp')).toEqual(['book.txt']);
  writeFileSync(join(path, 'book.txt'), `Preface. ${paragraphs.join('\n\n')}`);
  const embedder = wordEmbedder();
  expect(await finder(path, embedder)('kelp')).toEqual(['book.txt']);
  expect(embedder.texts).toEqual(['kelp', expect.stringContaining('Preface')]);
});

test('nothing is embedded again after a restart, a copy or a move, but all is for another embedder', async () => {
  ownCache();
  const [path, elsewhere] = [folderOf({ ...notes(30), 'a.txt': 'Seaweed' }), folderOf({})];
  await finder(path, wordEmbedder())('kelp');
  const again = wordEmbedder();
  expect(await finder(path, again)('kelp')).toEqual(['a.txt']);
  cpSync(path, join(elsewhere, 'copy'), { recursive: true });
  expect(await finder(join(elsewhere, 'copy'), again)('kelp')).toEqual(['a.txt']);
  renameSync(path, join(elsewhere, 'moved'));
  expect(await finder(join(elsewhere, 'moved'), again)('kelp')).toEqual(['a.txt']);
  expect(again.texts).toEqual(['kelp', 'kelp', 'kelp']);

  const other = wordEmbedder({ id: 'other' });
  await finder(join(elsewhere, 'moved'), other)('kelp');
  expect(entriesIn(other.texts)).toHaveLength(30);
});

test('an aborted embedding is resumed by the next process', async () => {
  ownCache();
  const path = folderOf({ ...notes(100), 'a.txt': 'Seaweed' });
  const [first, second, stop] = [wordEmbedder(), wordEmbedder(), new AbortController()];
  const onProgress = ({ stage, done }: IndexProgress) => stage === 'embedding' && done > 30 && stop.abort();
  const find = finder(path, first);
  await expect(find('kelp', { signal: stop.signal, onProgress })).rejects.toThrow('aborted');
  await expect.poll(() => vectorFilesIn(process.env.XDG_CACHE_HOME ?? '')).not.toEqual([]);
  expect(await finder(path, second)('kelp')).toEqual(['a.txt']);
  expect(entriesIn(first.texts).length).toBeLessThan(100);
  expect(entriesIn([...first.texts, ...second.texts])).toHaveLength(100);
});

test('searches at once share one embedding and its progress, and one may give up', async () => {
  ownCache();
  const [embedder, stop] = [wordEmbedder(), new AbortController()];
  const find = finder(folderOf({ ...notes(100), 'a.txt': 'Seaweed' }), embedder);
  const seen: IndexProgress[] = [];
  const onProgress = ({ stage, done }: IndexProgress) => stage === 'embedding' && done > 30 && stop.abort();
  const outcomes = await Promise.allSettled([
    find('kelp', { signal: stop.signal, onProgress }),
    find('kelp', { onProgress: (progress) => seen.push(progress) }),
    find('kelp'),
  ]);
  expect(outcomes).toMatchObject([{ status: 'rejected' }, { value: ['a.txt'] }, { value: ['a.txt'] }]);
  expect(entriesIn(embedder.texts)).toHaveLength(100);
  expect(seen).toContainEqual({ stage: 'reading', done: 101, total: 101 });
  expect(seen.at(-1)).toEqual({ stage: 'embedding', done: seen.at(-1)?.total, total: expect.any(Number) });
});

test('an embedder that fails makes the folder unavailable, and its work so far is kept', async () => {
  ownCache();
  let calls = 0;
  const onCall = () => {
    if (++calls === 4) throw new Error('The server is down.');
  };
  const embedder = wordEmbedder({ onCall });
  const path = folderOf({ ...notes(100), 'a.txt': 'Seaweed' });
  await expect(finder(path, embedder)('kelp')).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/^files is unavailable: its embedder failed.*The server is down/),
  });
  expect(await finder(path, embedder)('kelp')).toEqual(['a.txt']);
  expect(entriesIn(embedder.texts)).toHaveLength(100);
});

test('damaged vectors are made again, and those of deleted files leave the disk', async () => {
  const cache = ownCache();
  const path = folderOf({ ...notes(50), 'a.txt': 'Seaweed' });
  const bytes = () => vectorFilesIn(cache).reduce((sum, file) => sum + statSync(file).size, 0);
  await finder(path, wordEmbedder())('kelp');
  const whole = bytes();
  for (const file of vectorFilesIn(cache)) truncateSync(file, 1_000);
  expect(await finder(path, wordEmbedder())('kelp')).toEqual(['a.txt']);
  expect(bytes()).toBeCloseTo(whole, -3);
  for (const name of Object.keys(notes(50))) rmSync(join(path, name));
  expect(await finder(path, wordEmbedder())('kelp')).toEqual(['a.txt']);
  expect(bytes()).toBeLessThan(whole / 5);
});

test('quick indexing logs nothing, and slow indexing says how long is left', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const lines: string[] = [];
  const report = progressLog((line) => lines.push(line));
  for (const done of [0, 5, 10]) report({ stage: 'reading', done, total: 10 });
  for (let done = 0; done <= 50; done += 10) {
    report({ stage: 'embedding', done, total: 2_000 });
    vi.advanceTimersByTime(1_000);
  }
  expect(lines).toEqual(['Embedding 2,000 passages: 1%, about 4m left\n']);
});
