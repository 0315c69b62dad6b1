import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { EMBEDDING_MODEL } from '../../src/research/meaning/catalogue.js';
import { folderOf } from '../../src/research/meaning/store.js';
import { cli, skipsWithoutSandbox, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { serve } from './hub.js';

function write(path: string, content: string): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

test('list, doctor and pull name a damaged model, and remove deletes it', async () => {
  const { home } = await startDaemon();
  const states = async (...args: string[]) =>
    JSON.parse((await cli(home, 'models', ...args, '--json')).stdout).models.map(
      ({ state }: { state: string }) => state,
    );
  write(join(folderOf(EMBEDDING_MODEL), 'tokenizer_config.json'), '{}');
  expect(await states('list')).toEqual(['damaged', 'missing']);
  expect((await cli(home, 'doctor')).stdout).toContain('! Local models: the embedder is damaged, and the judge is not');

  const pulled = await startCli(home, ['models', 'pull'], { HF_ENDPOINT: (await serve()).url }).finished;
  expect(pulled).toMatchObject({ code: 1, stdout: '' });
  expect(pulled.stderr).toMatch(/^Replacing \S+tokenizer_config.json, which is damaged\nerror: .* SHA-256 hash/);
  expect(await states('remove')).toEqual(['missing', 'missing']);
});

test('with no terminal, research prints one hint and downloads nothing', async () => {
  const hub = await serve();
  const folder = dirname(write(join(tempFolder(), 'a.md'), 'Kelp grows fast.'));
  const args = ['research', 'Does kelp grow?', '--files', folder, '--judge', 'local'];
  const { code, stderr } = await startCli(tempFolder(), args, { HF_ENDPOINT: hub.url }).finished;
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringMatching(/To download them \(402 MB\), run: society-node models pull$/),
    expect.stringMatching(/^error: judge: the local model is not downloaded/),
  ]);
  expect([code, hub.requests.length]).toEqual([2, 0]);
});

test.each([
  [['--judge', 'none'], '--judge applies to --research'],
  [['--embedder', 'local'], 'embedder: the local model is not downloaded'],
  [['--embedder', 'minilm'], 'embedder: the name has no provider'],
])('start refuses %j', async (args, message) => {
  expect(await cli(tempFolder(), 'start', ...args)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test.skipIf(skipsWithoutSandbox('the test that commands cannot reach the cache'))(
  'a command can neither fill a cache that did not exist, nor read or change one that does',
  async () => {
    const cache = join(tempFolder(), 'society-node');
    const script = `mkdir -p ${cache}/models; cat ${cache}/index; echo changed > ${cache}/index; echo end`;
    const { client } = await startDaemon(['--exec', script], tempFolder(), { XDG_CACHE_HOME: dirname(cache) });
    const memo = async () => {
      const { chain_id } = await client.summon({ goal: 'g', steps: [{ step_id: 'a', description: 'a' }] });
      return (await client.waitForChain(chain_id)).steps[0]?.result?.memo;
    };
    expect(await memo()).toBe('end');
    expect(existsSync(join(cache, 'models'))).toBe(false);
    const index = write(join(cache, 'index'), 'private words');
    expect(await memo()).toBe('end');
    expect(readFileSync(index, 'utf8')).toBe('private words');
  },
);
