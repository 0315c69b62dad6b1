import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { userCache } from '../../src/files/user-cache.js';
import { pullModels } from '../../src/research/meaning/pull.js';
import { findModel, folderOf } from '../../src/research/meaning/store.js';
import { tempFolder } from '../support/daemon.js';
import { CONTENTS, contentFor, type Respond, SMALL_MODEL, serve } from './hub.js';

const WEIGHTS = 'onnx/model.onnx';
const WHOLE = ['model.onnx', 'tokenizer.json'];

beforeEach(() => void vi.stubEnv('XDG_CACHE_HOME', tempFolder()));
afterEach(() => void vi.unstubAllEnvs());

async function hubThat(respond?: Respond) {
  const hub = await serve(respond);
  vi.stubEnv('HF_ENDPOINT', `${hub.url}/mirror/`);
  return hub;
}

const pull = (options = {}) => pullModels([SMALL_MODEL], { signal: new AbortController().signal, ...options });

const stored = (): string[] =>
  readdirSync(userCache(), { recursive: true, withFileTypes: true })
    .flatMap((entry) => (entry.isFile() ? entry.name : []))
    .sort();

test('a pull fetches the pinned revision once, into a private folder, and sends no token', async () => {
  vi.stubEnv('HF_TOKEN', 'hf_not_to_be_sent');
  const files = await serve();
  const hub = await hubThat(({ url }, response) => response.writeHead(302, { location: `${files.url}${url}` }).end());
  expect(await findModel(SMALL_MODEL)).toBeUndefined();

  const progress: number[] = [];
  await pull({ onProgress: (done: number, total: number) => progress.push(done / total) });
  expect(progress.at(-1)).toBe(1);
  expect(readFileSync(join((await findModel(SMALL_MODEL)) as string, WEIGHTS))).toEqual(CONTENTS[WEIGHTS]);
  expect(statSync(userCache()).mode & 0o077).toBe(0);

  expect(await pull()).toEqual([]);
  expect(hub.requests.map(({ url }) => url)).toEqual(
    Object.keys(CONTENTS).map((path) => `/mirror/example/small/resolve/abc123/${path}`),
  );
  expect(JSON.stringify([...hub.requests, ...files.requests].map(({ headers }) => headers))).not.toMatch(/hf_|author/);
});

test('a damaged file is not used, and the next pull names and replaces it alone', async () => {
  await hubThat();
  await pull();
  const path = join(folderOf(SMALL_MODEL), WEIGHTS);
  const { size, atime, mtime } = statSync(path);
  const replaced = [{ name: `example/small/${WEIGHTS}`, bytes: size, was: 'damaged' }];
  for (const damage of [Buffer.alloc(size), Buffer.alloc(10)]) {
    writeFileSync(path, damage);
    expect(await findModel(SMALL_MODEL)).toBeUndefined();
    expect(await pull()).toEqual(replaced);
  }
  // A failing disk leaves the time alone.
  writeFileSync(path, Buffer.alloc(size));
  utimesSync(path, atime, mtime);
  expect(await pull()).toEqual(replaced);
});

test('files that were copied into the cache are used with no download', async () => {
  const hub = await hubThat();
  await pull();
  hub.close();
  for (const [path, content] of Object.entries(CONTENTS)) writeFileSync(join(folderOf(SMALL_MODEL), path), content);
  expect(await findModel(SMALL_MODEL)).toBe(folderOf(SMALL_MODEL));
  expect(await pull()).toEqual([]);
});

test.each([true, false])('a broken connection is resumed (the server knows ranges: %s)', async (knowsRanges) => {
  const hub = await hubThat((request, response) => {
    const content = contentFor(request);
    const from = Number(/\d+/.exec(request.headers.range ?? '')?.[0] ?? 0);
    if (from > 0) response.writeHead(knowsRanges ? 206 : 200).end(content.subarray(knowsRanges ? from : 0));
    else if (content.length < 1_000) response.end(content);
    else response.write(content.subarray(0, 70_000), () => response.socket?.end());
  });
  await pull();
  expect(hub.requests.at(-1)?.headers.range).toMatch(/^bytes=[1-9]\d*-$/);
  expect(await findModel(SMALL_MODEL)).toBeDefined();
});

test('an interrupted pull leaves only whole files, and what a killed one left is removed by the next', async () => {
  await hubThat((request, response) => {
    const content = contentFor(request);
    return content.length < 1_000 ? response.end(content) : response.write(content.subarray(0, 5_000));
  });
  const stop = new AbortController();
  const onProgress = (done: number) => done > 1_000 && stop.abort(new Error('Interrupted.'));
  await expect(pull({ signal: stop.signal, onProgress })).rejects.toThrow('Interrupted.');
  expect(stored()).toEqual(['tokenizer.json']);
  expect(await findModel(SMALL_MODEL)).toBeUndefined();

  writeFileSync(join(folderOf(SMALL_MODEL), `${WEIGHTS}.partial-1`), 'half');
  await hubThat();
  expect(await pull()).toHaveLength(1);
  expect(stored()).toEqual(WHOLE);
});

test('of two pulls at once, the slower also succeeds', async () => {
  let held: ServerResponse | undefined;
  await hubThat((request, response) => {
    if (held || !request.url?.endsWith(WEIGHTS)) response.end(contentFor(request));
    else held = response;
  });
  const slower = pull();
  await vi.waitFor(() => expect(held).toBeDefined(), 30_000);
  await pull();
  held?.end(CONTENTS[WEIGHTS]);
  await slower;
  expect(stored()).toEqual(WHOLE);
  expect(await findModel(SMALL_MODEL)).toBeDefined();
});

test.each<[string, Respond, RegExp]>([
  ['other bytes', (_, response) => response.end('{"model": []}'), /tokenizer.json does not have its pinned SHA-256/],
  ['more bytes, without end', (_, response) => response.write('x'.repeat(99)), /does not have its pinned SHA-256/],
  ['404', (_, response) => response.writeHead(404).end(), /Cannot download example\/small\/tokenizer.json.*HTTP 404/],
  ['503', (_, response) => response.writeHead(503).end(), /HTTP 503/],
  ['a circle', ({ url }, response) => response.writeHead(307, { location: url }).end(), /redirects without end/],
])('a hub that answers with %s leaves nothing behind', async (_, respond, message) => {
  await hubThat(respond);
  await expect(pull()).rejects.toMatchObject({ code: 'unavailable', message: expect.stringMatching(message) });
  expect(stored()).toEqual([]);
});

test('no network, no space, no folder and a wrong endpoint are each named', async () => {
  (await hubThat()).close();
  await expect(pull()).rejects.toThrow(/127.0.0.1:\d+ cannot be reached \(ECONNREFUSED\)\. Check the network/);

  const huge = { ...SMALL_MODEL, files: [{ path: 'huge', bytes: 2 ** 52, sha256: '' }] };
  await expect(pullModels([huge], { signal: new AbortController().signal })).rejects.toThrow(/MB free\. Free some/);

  vi.stubEnv('HF_ENDPOINT', 'http://ada:hunter2@127.0.0.1:1');
  await expect(pull()).rejects.toThrow(/^HF_ENDPOINT must be a URL(?!.*hunter2)/);

  const file = join(tempFolder(), 'file');
  writeFileSync(file, '');
  vi.stubEnv('XDG_CACHE_HOME', file);
  await expect(pull()).rejects.toThrow(/Cannot save the models in .*ENOTDIR.*XDG_CACHE_HOME/);
});

test('the proxy that the environment names is used', async () => {
  const proxy = await serve();
  for (const name of ['no_proxy', 'NO_PROXY']) vi.stubEnv(name, '');
  vi.stubEnv('http_proxy', proxy.url);
  vi.stubEnv('HF_ENDPOINT', 'http://hub.invalid');
  await pull();
  expect(proxy.requests[0]?.url).toBe('http://hub.invalid/example/small/resolve/abc123/tokenizer.json');
});
