/** The local models as `models pull` leaves them, from source and from the bundle. */
import { execFile } from 'node:child_process';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { userCache } from '../../src/files/user-cache.js';
import { createSource } from '../../src/index.js';
import { chooseMeaning } from '../../src/research/meaning/choose.js';
import { findLocalEmbedder } from '../../src/research/meaning/local-embedder.js';
import { type Embedder, similarity } from '../../src/search/embedder.js';
import { startCli, tempFolder } from '../support/daemon.js';

const embedder = (await findLocalEmbedder()) as Embedder;
const vectorOf = async (text: string, purpose?: 'query') =>
  (await embedder.embed([text], undefined, purpose))[0] as Float32Array;

/** It shares no word with the note that answers it. */
const QUERY = 'doctor gives sick patient drugs';

function notes(): string {
  const path = tempFolder();
  writeFileSync(join(path, 'rates.md'), 'Interest rates rose in March.');
  writeFileSync(join(path, 'visit.md'), 'The physician prescribed medication for her illness.');
  return path;
}

test('a second pull downloads nothing', async () => {
  const { stdout } = await startCli(tempFolder(), ['models', 'pull', '--json'], { HF_ENDPOINT: 'http://127.0.0.1:1' })
    .finished;
  expect(JSON.parse(stdout)).toMatchObject({ models: [{ state: 'ready' }, { state: 'ready' }], downloaded: [] });
});

test('a source that is already open takes up models that are pulled later', async () => {
  const pulled = userCache();
  const cache = tempFolder();
  vi.stubEnv('XDG_CACHE_HOME', cache);
  onTestFinished(() => void vi.unstubAllEnvs());
  const source = createSource('files', { path: notes() });
  expect(await source.search({ query: QUERY })).toEqual([]);
  symlinkSync(join(pulled, 'models'), userCache('models'));
  expect((await source.search({ query: QUERY }))[0]?.id).toBe('file:visit.md');
});

test("a text's vector has length 1, and does not depend on its batch or on what is cut off", async () => {
  const long = 'Kelp grows in cold water. '.repeat(100);
  const [, batched, , cut] = await embedder.embed([long, QUERY, '', `${long}${'x'.repeat(5e6)}`]);
  expect(batched).toEqual(await vectorOf(QUERY));
  expect(cut).toEqual(await vectorOf(long));
  expect(similarity(cut as Float32Array, cut as Float32Array)).toBeCloseTo(1, 4);
});

test.each([
  QUERY,
  'kelp',
  'Ça coûte 5 € à 東京',
  'Vitamin D deficiency raises the risk of multiple sclerosis. '.repeat(9),
])("the forward pass for queries agrees with ONNX Runtime's on %#", async (text) => {
  // They differ a little, because the runtime also rounds the activations to 8 bits.
  expect(similarity(await vectorOf(text, 'query'), await vectorOf(text))).toBeGreaterThan(0.98);
});

test('a long call lets another through, and can be aborted', async () => {
  const stop = new AbortController();
  const endless = embedder.embed(Array(100_000).fill('Kelp grows in cold water.'), stop.signal);
  expect(await vectorOf(QUERY)).toHaveLength(384);
  stop.abort(new Error('Enough.'));
  await expect(endless).rejects.toThrow('Enough.');
});

test('a program waits for the models in the bundle, and then exits by itself', async () => {
  const program = `import { createSource } from '${new URL('../../dist/bundle/index.js', import.meta.url)}';
    const [best] = await createSource('files', { path: process.argv[1] }).search({ query: '${QUERY}' });
    console.log(best.id);`;
  // Sooner than an idle thread would end.
  const options = { timeout: 50_000 };
  const { stdout, stderr } = await promisify(execFile)(
    'node',
    ['--input-type=module', '-e', program, notes()],
    options,
  );
  expect({ stdout, stderr }).toEqual({ stdout: 'file:visit.md\n', stderr: '' });
});

test('the local judge is the default, and tells support from contradiction', async () => {
  const judge = await (await chooseMeaning({})).judge();
  const passage = 'In the trial, the drug lowered blood pressure in nearly all patients.';
  const claims = ['The drug lowers blood pressure.', 'The drug raises blood pressure.', 'Kelp grows in cold water.'];
  const judgements = await judge?.judge(claims.map((claim) => ({ passage, claim })));
  expect(judgements?.map((one) => one?.stance)).toEqual(['for', 'against', 'neither']);
});
