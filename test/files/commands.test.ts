/** Files through real daemons: a command's folders, the command line, backups and crashes. */
import { existsSync, readdirSync, readFileSync, statfsSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test, vi } from 'vitest';
import { writeInputs } from '../../src/agents/commands/input-folder.js';
import type { Artifact } from '../../src/index.js';
import { startAssistant } from '../api/mcp-client.js';
import { HAS_SANDBOX, PATIENTLY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { stepOf, task } from '../support/sim.js';
import { CHUNK, folderWith, noise, treeOf } from './support.js';

const TOKEN = 'tok-files-0123456789abcdef';
const once = { max_retries: 0 };

/** Its command runs each step's description as a script. */
async function scripted(home = tempFolder()) {
  const run = `eval "$(node -p 'JSON.parse(fs.readFileSync(process.env.SOCIETY_STEP_FILE)).description')"`;
  const daemon = await startDaemon(['--exec', run, '--cwd', tempFolder(), '--env', 'MY_TOKEN'], home, {
    MY_TOKEN: TOKEN,
  });
  async function chainOf(...steps: ReturnType<typeof task>[]) {
    const { chain_id } = await daemon.client.summon({ goal: 'Files', steps, on_max_retries: 'skip' });
    return daemon.client.waitForChain(chain_id);
  }
  return { ...daemon, chainOf };
}

const script = (id: string, description: string, needs: string[] = []) => task(id, needs, { description, ...once });

test("a command's output folder becomes its artifacts, and the next command's input", async () => {
  const { client, home, chainOf } = await scripted();
  const source = folderWith({
    'data.bin': noise(2 * CHUNK),
    'site/a/run.sh': 'ls',
    'site/none/': '',
    'note.txt': 'hi',
  });
  const outside = folderWith({ private: 'not for the room' });
  const chain = await chainOf(
    script(
      'make',
      `cd "$SOCIETY_OUTPUT_DIR"; cp -R ${source}/. .; ln -s ${outside} link; ln -s ${outside}/private site/link; mkfifo pipe`,
    ),
    script(
      'copy',
      'cp -R "$SOCIETY_INPUT_DIR/make" "$SOCIETY_OUTPUT_DIR"; touch "$SOCIETY_INPUT_DIR/x" 2>/dev/null || echo read-only',
      ['make'],
    ),
    script('latin', String.raw`printf 'un caf\351 noir\n'`),
    script('image', String.raw`printf '\211PNG\0\377'`),
    script('leak', String.raw`printf '\377\0%s' "$MY_TOKEN" > "$SOCIETY_OUTPUT_DIR/dump"; echo done`),
    script('log', 'echo "$MY_TOKEN" > "$SOCIETY_OUTPUT_DIR/log"'),
    script(
      'path',
      `echo '{"status": "completed", "artifacts": [{"artifact_type": "a", "path": "${outside}/private"}]}'`,
    ),
  );
  const resultOf = (id: string) => stepOf(chain, id).result as { memo: string; artifacts: [Artifact] };
  const saved = async (id: string) =>
    (await client.saveArtifact(resultOf(id).artifacts[0].cid, join(tempFolder(), id))).path;

  expect(resultOf('make').artifacts.map(({ name, kind, content }) => [name, kind ?? content])).toEqual([
    ['data.bin', 'file'],
    ['note.txt', 'hi'],
    ['site', 'folder'],
  ]);
  expect(resultOf('make').memo).toMatch(/^Left out.*"link", "pipe", "site\/link"\.$/);
  expect(treeOf(await saved('copy'))).toEqual(treeOf(source));
  if (HAS_SANDBOX) expect(resultOf('copy').memo.trim()).toBe('read-only');

  expect(readFileSync(await saved('latin'))).toEqual(Buffer.from('un café noir\n', 'latin1'));
  expect(resultOf('latin').memo).toMatch(/^un caf. noir\s+The command's output is not UTF-8/);
  expect(readFileSync(await saved('image'))).toEqual(Buffer.from('\x89PNG\0\xff', 'latin1'));
  expect(resultOf('image').memo).toMatch(/^The command's output is not UTF-8\. Its exact bytes/);

  expect(stepOf(chain, 'leak').history[0]?.detail).toMatch(/^\$SOCIETY_OUTPUT_DIR\/dump holds a secret/);
  expect(resultOf('log').artifacts[0].content).toBe('[redacted]\n');
  expect(stepOf(chain, 'path').history[0]?.detail).toMatch(/unknown field "path"/);
  expect(readdirSync(join(home, 'steps'))).toEqual([]);
});

test('no step ID or name leaves the input folder or replaces another', async () => {
  const top = folderWith();
  const ids = ['..', '_', '../../up', 'fix[0]/patch', 'fix[0]'];
  const names = ['../../x', '/etc/x', 'patch', 'a.txt', 'a.txt', 'a.txt/in', 'a\nb', 'é'.repeat(255)];
  const inputs = ids.map((step_id) => ({
    step_id,
    artifacts: names.map((name, at) => ({ artifact_type: 't', name, content: `${step_id} ${at}` })),
  }));
  const step = await writeInputs(top, { inputs }, undefined, new AbortController().signal);
  const placed = step.inputs.map(({ artifacts }) => artifacts.map(({ path }) => relative(top, path)));
  expect(placed.map((paths) => paths[3])).toEqual(
    ['_~2', '_', '_/_/up', 'fix[0]/patch', 'fix[0]'].map((id) => `${id}/a.txt`),
  );
  expect(placed[4]).toEqual(
    ['_/_/x', '_/etc/x', 'patch~2', 'a.txt', 'a~2.txt', 'a~3.txt/in', 'a_b', 'é'.repeat(123)].map(
      (name) => `fix[0]/${name}`,
    ),
  );
  for (const { path, content } of step.inputs.flatMap(({ artifacts }) => artifacts))
    expect(readFileSync(path, 'utf8')).toBe(content);
});

test("a killed daemon's step folders are removed by the next start", async () => {
  const { client, home, stop } = await scripted();
  await client.summon({ goal: 'Files', steps: [script('wait', 'mkdir -m 500 "$SOCIETY_OUTPUT_DIR/a"; sleep 60')] });
  const left = await vi.waitFor(() => {
    const paths = readdirSync(join(home, 'steps')).map((name) => join(home, 'steps', name));
    return paths.find((path) => existsSync(join(path, 'output/a'))) ?? Promise.reject(new Error('Not yet.'));
  }, PATIENTLY);
  await stop('SIGKILL');
  await startDaemon([], home);
  expect(existsSync(left)).toBe(false);
});

test('the command line attaches files and writes them out, also from a restored backup', async () => {
  const { client, home, stop } = await startDaemon();
  const source = folderWith({ 'chart.png': noise(CHUNK + 1), 'site/run.sh': 'ls', 'site/empty': '', 'a.md': '# A\n' });
  const cli = (at: string, ...args: string[]) => startCli(at, args).finished;
  const { chain_id } = await client.summon({ goal: 'Files', steps: [task('make')] });
  await client.claimStep('make');
  const flags = ['chart.png', 'site', 'a.md'].flatMap((name) => ['--artifact', `data=${join(source, name)}`]);
  expect(await cli(home, 'step', 'submit', 'make', ...flags)).toMatchObject({ code: 0 });
  const { artifacts = [] } = stepOf(await client.waitForChain(chain_id), 'make').result ?? {};
  const [chart, , text] = artifacts.map(({ cid }) => cid) as [string, string, string];
  expect((await cli(home, 'chain', 'show', chain_id, '--step', 'make')).stdout).toContain(
    `[data, chart.png, 256 KiB, ${chart}]`,
  );
  expect((await cli(home, 'artifact', 'get', text)).stdout).toBe('# A\n');
  expect(await cli(home, 'artifact', 'get', chart)).toMatchObject({
    code: 2,
    stdout: '',
    stderr: expect.stringContaining('-o PATH'),
  });

  const [backup, restored, out] = [join(tempFolder(), 'backup'), tempFolder(), tempFolder()];
  expect(await cli(home, 'backup', backup)).toMatchObject({ code: 0 });
  await stop();
  expect(await cli(restored, 'restore', backup)).toMatchObject({ code: 0 });
  await startDaemon([], restored);
  await Promise.all(
    artifacts.map(({ cid, name = '' }) => cli(restored, 'artifact', 'get', cid, '-o', join(out, name))),
  );
  expect(treeOf(out)).toEqual(treeOf(source));
});

test('run leaves the files of its final results in its folder', async () => {
  const home = tempFolder();
  const plan = join(folderWith({ 'plan.json': JSON.stringify({ goal: 'Files', steps: [task('make')] }) }), 'plan.json');
  const exec = String.raw`printf '\377' > "$SOCIETY_OUTPUT_DIR/a.bin"; echo Done.`;
  const { stderr } = await startCli(home, ['run', plan, '--agents=1', '--exec', exec, '--cwd', tempFolder()]).finished;
  const [, folder = ''] = /^The files are in (.*)$/m.exec(stderr) ?? [];
  expect(readFileSync(join(folder, 'make/a.bin'))).toEqual(Buffer.from([0xff]));
});

test("an assistant attaches and saves files, but not in the node's home or outside its folders", async () => {
  const { client, home } = await startDaemon();
  const { call } = await startAssistant('2.x', home);
  const [source, out] = [folderWith({ 'a.bin': noise(99) }), tempFolder()];
  symlinkSync(home, join(out, 'link'));
  const { chain_id } = await client.summon({ goal: 'Files', steps: [task('make')] });
  await call('get_pending_steps');
  const submit = (path: string) =>
    call('submit_step', { step_id: 'make', artifacts: [{ artifact_type: 'data', path }] });
  await expect(submit(join(out, 'link/api.json'))).rejects.toThrow(/in a node's home/);
  await expect(submit('/no-such-folder/file')).rejects.toThrow(/out of this tool's reach/);
  await submit(source);
  const cid = stepOf(await client.waitForChain(chain_id), 'make').result?.artifacts[0]?.cid;
  await expect(call('save_artifact', { cid, path: join(source, 'a.bin') })).rejects.toThrow(/exists/);
  await expect(call('save_artifact', { cid, path: join(out, '.git/hooks') })).rejects.toThrow(/starts with a dot/);
  await call('save_artifact', { cid, path: join(out, 'copy') });
  expect(treeOf(join(out, 'copy'))).toEqual(treeOf(source));
});

test('inputs whose copies would fill the disk are refused before any is fetched', async () => {
  const top = tempFolder();
  const { bavail, bsize } = statfsSync(top);
  const file = { artifact_type: 'file', kind: 'file', cid: 'one', size: Math.ceil((bavail * bsize) / 10) };
  const step = { step_id: 'use', inputs: [{ step_id: 'make', artifacts: Array(50).fill(file) }] };
  const download = vi.fn();
  await expect(writeInputs(top, step, { download }, new AbortController().signal)).rejects.toThrow(/no room/);
  expect(download).not.toHaveBeenCalled();
});
