/** Files through the SDK, on real nodes and through a daemon's HTTP API. */
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/api/connect.js';
import { serveApi } from '../../src/api/server.js';
import { type Artifact, type ArtifactInput, Mission, type SocietyClient } from '../../src/index.js';
import { knownSecrets } from '../../src/node/adapters/known-secrets.js';
import { createClient } from '../../src/operations/client.js';
import { openEngine } from '../support/engine.js';
import { task } from '../support/sim.js';
import { CHUNK, folderWith, noise, treeOf } from './support.js';

const SECRET = 'sk-files-0123456789abcdefghij';
knownSecrets().add(SECRET);

async function open(way: string) {
  const home = folderWith();
  const engine = await openEngine({ home, listen: ['/ip4/127.0.0.1/tcp/0'] });
  const api = await serveApi(engine, { home });
  const client: SocietyClient = way === 'a node' ? createClient(engine) : await connect({ home });
  onTestFinished(async () => {
    await client.close();
    await api.close();
    await engine.close();
  });
  const { chain_id } = await client.summon({ goal: 'Files', steps: [task('make', [], { max_retries: 0 })] });
  const result = async () => (await client.waitForChain(chain_id)).steps[0]?.result;
  async function submit(...artifacts: ArtifactInput[]): Promise<[Artifact, ...Artifact[]]> {
    await client.claimStep('make');
    await client.submitStep('make', { artifacts });
    return (await result())?.artifacts as [Artifact];
  }
  function post(path: string, body: BodyInit, headers = {}, token = readFileSync(join(home, 'api-token'), 'utf8')) {
    const authorization = `Bearer ${token.trim()}`;
    return fetch(`${api.url}/v1/${path}`, { method: 'POST', body, headers: { authorization, ...headers } });
  }
  return { client, home, chain_id, result, submit, post, out: folderWith() };
}

describe.each(['a node', 'connect()'])('on %s', (way) => {
  test('bytes, a file and a folder come back as they were', async () => {
    const { client, chain_id, submit, out } = await open(way);
    const tree = { 'a/b/big.bin': noise(3 * CHUNK + 5), 'a/empty': '', 'none/': '', 'run.sh': 'ls\n', 'é ü.txt': 'é' };
    const source = folderWith(tree);
    const artifacts = await submit(
      { artifact_type: 'image', name: 'a.png', media_type: 'image/png', content: new Uint8Array([0x89, 0, 0xff]) },
      { artifact_type: 'tool', path: join(source, 'run.sh') },
      { artifact_type: 'site', name: 'site', path: source },
      { artifact_type: 'note', path: join(source, 'é ü.txt') },
      { artifact_type: 'nothing', path: join(source, 'none') },
      { artifact_type: 'text', content: 'hello world' },
    );
    const cid = expect.stringMatching(/^bafyrei/);
    expect(artifacts).toEqual([
      { artifact_type: 'image', name: 'a.png', media_type: 'image/png', kind: 'file', size: 3, cid },
      { artifact_type: 'tool', name: 'run.sh', kind: 'file', size: 3, cid },
      { artifact_type: 'site', name: 'site', kind: 'folder', size: 3 * CHUNK + 10, cid },
      { artifact_type: 'note', name: 'é ü.txt', content: 'é', size: 2, cid: expect.stringMatching(/^bafkrei/) },
      { artifact_type: 'nothing', name: 'none', kind: 'folder', size: 0, cid },
      {
        artifact_type: 'text',
        content: 'hello world',
        size: 11,
        cid: 'bafkreifzjut3te2nhyekklss27nh3k72ysco7y32koao5eei66wof36n5e',
      },
    ]);
    for (const one of artifacts) await client.saveArtifact(one.cid, join(out, one.name ?? 'text'));
    const site = Object.fromEntries(Object.entries(tree).map(([path, content]) => [`site/${path}`, content]));
    const others = { 'a.png': Buffer.from([0x89, 0, 0xff]), 'run.sh': 'ls\n', 'é ü.txt': 'é', 'none/': '' };
    expect(treeOf(out)).toEqual(treeOf(folderWith({ ...site, ...others, text: 'hello world' })));

    await expect(client.getArtifact(artifacts[0].cid)).rejects.toThrow(/is not text.*saveArtifact/);
    expect(await client.getArtifact(artifacts[1]?.cid as string)).toMatchObject({ content: 'ls\n' });
    await expect(client.saveArtifact(artifacts[2]?.cid as string, source)).rejects.toThrow(/not an empty folder/);
    await expect(client.saveArtifact(artifacts[0].cid, source)).rejects.toThrow(/not a regular file/);
    expect(await client.verify(chain_id)).toEqual({ ok: true, problems: [] });
  });

  test("a handler's path is read, and links and pipes in it are left out", async () => {
    const { client, result, out } = await open(way);
    const source = folderWith({ 'data.bin': noise(10) });
    const wanted = treeOf(source);
    symlinkSync(folderWith({ private: 'x' }), join(source, 'link'));
    execFileSync('mkfifo', [join(source, 'pipe')]);
    client.work(() => ({ memo: 'Done.', artifacts: [{ artifact_type: 'data', name: 'data', path: source }] }));
    const { memo, artifacts = [] } = (await result()) ?? {};
    expect(memo).toMatch(/^Done\.\n\nLeft out.*"data\/link", "data\/pipe"\.$/);
    await client.saveArtifact(artifacts[0]?.cid as string, out);
    expect(treeOf(out)).toEqual(wanted);
  });

  test('a file that cannot be taken is refused with the cause, and the step stays held', async () => {
    const { client, home, submit, out } = await open(way);
    const acrossChunks = Buffer.concat([noise(CHUNK - 9), Buffer.from(SECRET), noise(40 * CHUNK)]);
    const seed = Buffer.from(readFileSync(join(home, 'key'), 'utf8').slice(0, 64), 'hex');
    const source = folderWith({
      huge: '',
      'named/x': '',
      [`named/${SECRET}`]: '',
      'logs/a': `${SECRET}\n`,
      'logs/b': 'b',
    });
    truncateSync(join(source, 'huge'), 4 * 2 ** 30 + 1);
    await client.claimStep('make');
    for (const [artifact, cause] of [
      [{ path: join(source, 'missing') }, /Cannot read .*missing: there is no such file/],
      [{ path: join(source, 'huge') }, /huge is over the limit of 4 GiB/],
      [{ path: source, content: 'x' }, /either content or path/],
      [{ path: join(source, 'named') }, /A name in .* holds a secret/],
      [{ content: acrossChunks }, /"data" holds a secret/],
      [{ content: Buffer.concat([noise(99), seed]) }, /holds a secret/],
      [{ content: Buffer.from(`key: ${SECRET}`, 'utf16le') }, /holds a secret/],
    ] as const) {
      const artifacts = [{ artifact_type: 'data', ...artifact }];
      await expect(client.submitStep('make', { artifacts })).rejects.toThrow(cause);
    }
    expect(readdirSync(join(home, 'file-store/uploads'))).toEqual([]);

    const [logs] = await submit({ artifact_type: 'logs', path: join(source, 'logs') });
    await client.saveArtifact(logs.cid, out);
    expect(treeOf(out)).toEqual(treeOf(folderWith({ a: '[redacted]\n', b: 'b' })));
  });
});

test('over HTTP a file is a body, no path is opened, and scopes hold', async () => {
  const { client, post, result, out } = await open('a node');
  const tokenFor = async (scope: string) => (await (await post('createToken', JSON.stringify({ scope }))).json()).token;
  const [work, read, metrics] = [await tokenFor('work'), await tokenFor('read'), await tokenFor('metrics')];
  const page = '<script>alert(1)</script>';
  await client.claimStep('make');
  const submit = (artifact: object) =>
    post('submitStep', JSON.stringify({ step_id: 'make', artifacts: [{ artifact_type: 'page', ...artifact }] }));

  expect(await (await submit({ path: import.meta.filename })).text()).toMatch(/unknown field \\"path/);
  expect(await (await submit({ upload: '../key' })).text()).toMatch(/is unknown, or has expired/);
  expect((await post('uploadFile', page, {}, read)).status).toBe(403);
  const folder = { 'content-type': 'application/vnd.society.folder' };
  for (const path of ['../x', '/x', 'a/b', '.', ''])
    expect((await post('uploadFile', `${JSON.stringify({ entries: [{ path, size: 0 }] })}\n`, folder)).status).toBe(
      400,
    );
  for (const bytes of ['', 'xx'])
    expect((await post('uploadFile', `{"entries": [{"path": "a", "size": 1}]}\n${bytes}`, folder)).status).toBe(400);

  const { upload, cid } = await (await post('uploadFile', page, {}, work)).json();
  await submit({ upload, media_type: 'text/html' });
  expect((await result())?.artifacts).toMatchObject([{ cid, size: page.length }]);
  expect((await post('downloadArtifact', JSON.stringify({ cid }), {}, metrics)).status).toBe(403);
  const response = await post('downloadArtifact', JSON.stringify({ cid }), {}, read);
  expect(Object.fromEntries(response.headers)).toMatchObject({
    'content-type': 'application/octet-stream',
    'content-disposition': 'attachment',
    'x-content-type-options': 'nosniff',
  });
  expect(await response.text()).toBe(page);

  const unknown = cid.replace(/.{4}$/, 'aaaa');
  await expect(client.saveArtifact(unknown, join(out, 'x'))).rejects.toMatchObject({ code: 'not_found' });
  expect(existsSync(join(out, 'x'))).toBe(false);
});

test('a rebuilt store keeps its files', async () => {
  const { client, home, submit, out } = await open('a node');
  const [{ cid }] = await submit({ artifact_type: 'data', content: noise(CHUNK + 1) });
  await client.close();
  rmSync(join(home, 'store/CURRENT'));
  const again = createClient(await openEngine({ home, listen: ['/ip4/127.0.0.1/tcp/0'] }));
  onTestFinished(() => again.close());
  expect(readdirSync(home)).toContainEqual(expect.stringMatching(/^store\.damaged/));
  await again.saveArtifact(cid, join(out, 'data'));
  expect(readFileSync(join(out, 'data')).equals(noise(CHUNK + 1))).toBe(true);
});

test('a Mission without a client keeps its files, through a nested mission and a save', async () => {
  const [source, out] = [folderWith({ 'run.sh': 'ls', 'a/data': noise(9), 'none/': '' }), folderWith()];
  const executor = () => ({ artifacts: [{ artifact_type: 'site', path: source }] });
  const mission: Mission = new Mission({
    goal: 'Files',
    steps: [
      { ...task('make'), executor: new Mission({ goal: 'Inner', steps: [task('inner')], executor }) },
      {
        ...task('use', ['make']),
        executor: async ({ inputs }) =>
          (await mission.saveArtifact(inputs[0]?.artifacts[0]?.cid as string, join(out, 'a'))).path,
      },
    ],
  });
  expect((await mission.run()).status).toBe('succeeded');
  await mission.save(join(out, 'saved.json'));
  const resumed = await Mission.resume(join(out, 'saved.json'));
  await resumed.saveArtifact(resumed.steps[0]?.result?.artifacts[0]?.cid as string, join(out, 'b'));
  expect([treeOf(join(out, 'a')), treeOf(join(out, 'b'))]).toEqual([treeOf(source), treeOf(source)]);
});
