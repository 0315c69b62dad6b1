/** Several processes of one user, and one service. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { feed, folderOf, stub } from './sources-support.js';

const INTERVAL_MS = 200;
/** Each process reads the machine's clock in whole milliseconds. */
const ROUNDING_MS = 3;

/** Searches once for each query, and prints the message of a failure. */
function searcher(cache: string, baseUrl: string, ...queries: string[]) {
  const program = `
    import { createSource } from '${new URL('../../src/research/sources/create-source.ts', import.meta.url)}';
    const source = createSource('arxiv', ${JSON.stringify({ baseUrl, intervalMs: INTERVAL_MS })});
    for (const query of ${JSON.stringify(queries)}) await source.search({ query }).catch(({ message }) => console.log(message));`;
  const child = spawn(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', program], {
    env: { ...process.env, XDG_CACHE_HOME: cache },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  return { child, printed: text(child.stdout) };
}

test('processes keep one pace between them', async () => {
  const times: number[] = [];
  const { baseUrl } = await stub(() => {
    times.push(performance.now());
    return feed(0);
  });
  const cache = folderOf({});
  const all = ['kelp', 'otter', 'tide'].map((word) => searcher(cache, baseUrl, ...Array(4).fill(word)));
  expect(await Promise.all(all.map(({ printed }) => printed))).toEqual(['', '', '']);
  expect(times).toHaveLength(12);
  const gaps = times.slice(1).map((time, at) => time - (times[at] as number));
  expect(Math.min(...gaps)).toBeGreaterThanOrEqual(INTERVAL_MS - ROUNDING_MS);
});

test('a service that asks one process to stay away is left alone by the next', async () => {
  const { baseUrl, requests } = await stub({ status: 429, body: '', headers: { 'retry-after': '900' } });
  const cache = folderOf({});
  await searcher(cache, baseUrl, 'kelp').printed;
  expect(await searcher(cache, baseUrl, 'otter').printed).toMatch(/asked for no more requests for \d{3} s/);
  expect(requests).toHaveLength(1);
});

test('the lock of a process that was killed in mid-request is taken over', async () => {
  const cache = folderOf({});
  const { baseUrl, requests } = await stub(async () => {
    killed.child.kill('SIGKILL');
    await once(killed.child, 'exit');
    return feed(0);
  }, feed(0));
  const killed = searcher(cache, baseUrl, 'kelp');
  await killed.printed;
  const folder = join(cache, 'society-node', 'pace');
  const [lock] = readdirSync(folder).filter((name) => name.endsWith('.lock'));
  const aMinuteAgo = new Date(Date.now() - 60_000);
  utimesSync(join(folder, lock as string), aMinuteAgo, aMinuteAgo);
  expect(await searcher(cache, baseUrl, 'otter').printed).toBe('');
  expect(requests).toHaveLength(2);
});

test('a cache that cannot be written does not stop a search', async () => {
  const { baseUrl, requests } = await stub(feed(0));
  const notAFolder = join(folderOf({ file: '' }), 'file');
  expect(await searcher(notAFolder, baseUrl, 'kelp', 'otter').printed).toBe('');
  expect(requests).toHaveLength(2);
});
