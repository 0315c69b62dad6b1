import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { MockEmbeddingModelV3 } from 'ai/test';
import { afterEach, expect, test, vi } from 'vitest';
import { createNode, createSource, type NodeOptions, type SourceOptions } from '../../src/index.js';
import { chooseMeaning } from '../../src/research/meaning/choose.js';
import { tempFolder } from '../support/daemon.js';
import { serve } from './hub.js';

const KEY = 'sk-embed-0123456789abcdef';
const vectorOf = (text: string): number[] => (/kelp|seaweed/i.test(text) ? [3, 0] : [0, 2]);

afterEach(() => void vi.unstubAllEnvs());

async function bestFor(embedder: SourceOptions['embedder']): Promise<string | undefined> {
  const path = tempFolder();
  writeFileSync(join(path, 'a.md'), 'Interest rates rose.');
  writeFileSync(join(path, 'b.md'), `Kelp grows fast. ${KEY}`);
  return (await createSource('files', { path, embedder }).search({ query: 'seaweed' }))[0]?.id;
}

const modelThat = (embeddingsOf: (values: string[]) => number[][]) =>
  new MockEmbeddingModelV3({
    maxEmbeddingsPerCall: 1,
    doEmbed: async ({ values }) => ({ embeddings: embeddingsOf(values), warnings: [] }),
  });

test('a folder is searched by meaning with an AI SDK model, and by words with none', async () => {
  const model = modelThat((values) => values.map(vectorOf));
  expect(await bestFor(model)).toBe('file:b.md');
  expect(Math.max(...model.doEmbedCalls.map(({ values }) => values.length))).toBe(1);
  expect([await bestFor(false), await bestFor(undefined)]).toEqual([undefined, undefined]);
  await expect(bestFor('local')).rejects.toThrow('Run: society-node models pull embedder');
});

test('a named embedder gets its key in the header, and no secret in a text', async () => {
  vi.stubEnv('OPENAI_COMPATIBLE_API_KEY', KEY);
  const sent: string[] = [];
  const { url, requests } = await serve(async (request, response) => {
    const { input } = (await json(request)) as { input: string[] };
    sent.push(...input);
    response.end(JSON.stringify({ data: input.map((text) => ({ embedding: vectorOf(text) })) }));
  });
  expect(await bestFor(`${url}/v1#small`)).toBe('file:b.md');
  expect(requests[0]).toMatchObject({ url: '/v1/embeddings', headers: { authorization: `Bearer ${KEY}` } });
  expect(sent.join()).toContain('Kelp grows fast.');
  expect(sent.join()).not.toContain(KEY);
});

test.each<[string, (values: string[]) => number[][]]>([
  ['gave 0 vectors for 1 texts', () => []],
  ['something other than numbers', () => [[Number.NaN]]],
  ['vectors of different lengths', ([text = '']) => [Array(text.length).fill(1)]],
])('an embedder that fails is named: %s', async (message, embeddingsOf) => {
  await expect(bestFor(modelThat(embeddingsOf))).rejects.toThrow(message);
});

test("the judge is the one named, or else the node's model, which never becomes the embedder", async () => {
  const own = { model: 'ollama:own' };
  const nameOf = async (judge?: string | false) => (await (await chooseMeaning({ judge }, own)).judge())?.name;
  expect([await nameOf(), await nameOf('ollama:other'), await nameOf(false)]).toEqual(['own', 'other', undefined]);
  expect(await (await chooseMeaning({}, own)).embedder()).toBeUndefined();
});

test.each<[object, RegExp]>([
  [{ embedder: 'local' }, /^embedder: the local model is not downloaded/],
  [{ judge: 'local' }, /^judge: the local model is not downloaded/],
  [{ embedder: 'anthropic:x' }, /^embedder: Anthropic has no embedding models/],
  [{ judge: 'qwen3' }, /^judge: the name has no provider/],
  [{ embedder: true }, /research.embedder.*an AI SDK embedding model/],
  [{ judge: modelThat(() => []) }, /research.judge.*an AI SDK language model/],
  [{ agents: 0, judge: 'ollama:m' }, /research.judge.*this node has none/],
])('createNode refuses wrong choice %#', async (research, message) => {
  await expect(createNode({ research } as NodeOptions)).rejects.toThrow(message);
});

test('only a folder takes an embedder', () => {
  expect(() => createSource('arxiv', { embedder: false })).toThrow(/embedder/);
});
