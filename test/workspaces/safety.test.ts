/** What must not get into a commit, and what must not happen to the node or the operator's clone. */
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { git as gitForEdits } from '../../src/agents/edits/git.js';
import { Git } from '../../src/agents/workspaces/git.js';
import { GitRepositories } from '../../src/agents/workspaces/repositories.js';
import type { Files } from '../../src/files/streams.js';
import { workspaceSchema } from '../../src/protocol/workspace.js';
import { HAS_SANDBOX, tempFolder } from '../support/daemon.js';
import {
  alone,
  at,
  cloneOf,
  commit,
  edit,
  finish,
  git,
  gitWith,
  leftIn,
  nodeWith,
  read,
  repository,
  step,
  write,
} from './support.js';

const SECRET = 'sk-workspace-0123456789abcdef';

test("an agent's own commits are kept, without ignored, copied or set-up files", async () => {
  const repo = repository({ '.gitignore': '.env\nmodules/\n*.log\n', 'app.txt': 'one\n', old: '' });
  write(repo, { 'config/.env': 'PORT=1', 'local.json': '{}' });
  const setup = 'cat config/.env > ready && mkdir modules && echo x > modules/x && echo changed > app.txt';
  const { node, chain_id, status } = await alone(
    '',
    [edit('code')],
    (_, { cwd }) => {
      expect([read(cwd, 'ready'), read(cwd, 'app.txt'), git(cwd, 'status', '--porcelain')]).toEqual([
        'PORT=1',
        'one\n',
        '',
      ]);
      write(cwd, { 'config/app.js': '', 'run.log': '' });
      git(cwd, 'add', '--force', '.');
      git(cwd, 'commit', '-m', 'Add the settings');
      for (const path of ['run.log', 'old', '.gitignore']) rmSync(at(cwd, path));
      git(cwd, 'init', '--quiet', 'crate');
      return write(cwd, { 'crate/lib.rs': '', 'old/new': '', 'modules/y': '' });
    },
    {
      repos: { app: { path: repo, setup, copy: ['config/.env', 'local.json'] } },
      commandSettings: { sandbox: HAS_SANDBOX },
    },
  );
  expect(status).toBe('completed');
  await node.checkoutChain(chain_id, { branch: 'feature' });
  const log = git(
    repo,
    'log',
    '--reverse',
    '--no-renames',
    '--name-status',
    '--format=%s %(trailers:key=Society-Step,valueonly)',
    'main..feature',
  );
  expect(log.split(/\n+/)).toEqual([
    'Add the settings code',
    'A\tconfig/app.js',
    'code: Do code code',
    'D\t.gitignore',
    'A\tcrate/lib.rs',
    'D\told',
    'A\told/new',
  ]);
});

test('a set-up command that fails on the base fails the step, and on later work the agent is told', async () => {
  const repos = { app: { path: repository({ ok: '' }), setup: 'test -e ok || { echo no lock file; exit 3; }' } };
  const { node, stepOf } = await alone(
    '',
    [edit('break'), step('read', ['break'])],
    ({ edits, workspace }, { cwd }) => {
      if (edits) rmSync(at(cwd, 'ok'));
      return { output: workspace?.setup_error ?? null };
    },
    { repos, commandSettings: { sandbox: HAS_SANDBOX } },
  );
  expect(stepOf('read')?.result?.output).toContain('exited with code 3: no lock file');
  git(repos.app.path, 'mv', 'ok', 'gone');
  commit(repos.app.path, {});
  expect((await finish(node, [step('read', [], { max_retries: 0 })])).faultsOf('read')).toEqual([
    expect.stringContaining('no lock file'),
  ]);
});

test('a known secret leaves in no commit, of a step or of the base', async () => {
  vi.stubEnv('WORKSPACE_API_KEY', SECRET);
  onTestFinished(() => void vi.unstubAllEnvs());
  const repo = repository();
  const { node, chain_id, faultsOf } = await alone(repo, [edit('code')], ({ attempt }, { cwd }) => {
    if (attempt === 1)
      return write(cwd, { 'key.bin': Buffer.concat([Buffer.alloc(70_000, 0xff), Buffer.from(SECRET)]), other: '' });
    commit(cwd, { 'app.txt': SECRET }, `Try ${SECRET}`);
    commit(cwd, { 'app.txt': 'two\n' }, 'Take it out');
    return 'Done.';
  });
  expect(faultsOf('code')).toEqual([expect.stringContaining('"key.bin" holds a secret')]);
  await node.checkoutChain(chain_id, { branch: 'feature' });
  expect(git(repo, 'log', '-p', 'feature')).not.toContain(SECRET);
  expect(git(repo, 'log', '--format=%B', 'main..feature')).toMatch(/^Try \[redacted\]\n\nTake it out/);

  commit(repo, { 'settings.ini': SECRET });
  expect((await finish(node, [step('read')])).warnings).toMatchObject([
    { code: 'base_not_shared', message: expect.stringContaining('settings.ini') },
  ]);
});

test("no git call gets the node's own credentials", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const name of ['OTEL_EXPORTER_OTLP_HEADERS', 'SOCIETY_A2A_TOKEN', 'OTHER']) vi.stubEnv(name, 'key=for-git-test');
  const [cwd, args] = [tempFolder(), ['-c', 'alias.variables=!env', 'variables']];
  let shown = await gitForEdits({ env: process.env, confined: (argv) => [...argv] }, args, { cwd });
  for await (const chunk of new Git(cwd, {}, new AbortController().signal).stream(args)) shown += chunk;
  expect(shown.match(/^\w+(?==key=for-git-test)/gm)).toEqual(['OTHER', 'OTHER']);
});

test("no hook, filter, monitor or merge driver runs, and the operator's clone stays as it was", async () => {
  const repo = repository();
  const ran = join(tempFolder(), 'ran');
  const hook = `#!/bin/sh\ntouch ${ran}\n`;
  const program = join(tempFolder(), 'program');
  write('/', { [program]: hook });
  chmodSync(program, 0o755);
  const arm = (folder: string | undefined): void => {
    for (const key of ['filter.x.clean', 'filter.x.smudge', 'merge.x.driver', 'diff.x.textconv'])
      git(folder, 'config', key, program);
    write(folder, { '.git/hooks/.keep': '' });
    for (const name of ['post-checkout', 'post-index-change', 'reference-transaction'])
      symlinkSync(program, at(folder, `.git/hooks/${name}`));
  };
  arm(repo);
  const state = () => [
    readdirSync(repo, { recursive: true }).sort(),
    read(repo, '.git/index'),
    read(repo, '.git/config'),
  ];
  const before = state();
  const { node, chain_id, status } = await alone(
    repo,
    [edit('a'), edit('b'), step('join', ['a', 'b'], { kind: 'merge' })],
    ({ step_id }, { cwd }) => {
      write(cwd, { '.gitattributes': '* filter=x merge=x diff=x\n', 'app.txt': `${step_id}\r\n` });
      git(cwd, 'init', '--quiet', 'inner');
      commit(at(cwd, 'inner'), { [step_id]: '' });
      commit(cwd, {});
      git(cwd, 'branch', step_id);
      for (const folder of [cwd, at(cwd, 'inner')]) {
        arm(folder);
        git(folder, 'config', 'core.fsmonitor', program);
      }
      return 'Done.';
    },
  );
  expect([status, state()]).toEqual(['completed', before]);
  await node.checkoutChain(chain_id, { branch: 'feature' });
  expect(existsSync(ran)).toBe(false);
  expect(git(repo, 'ls-tree', '--name-only', 'feature:inner')).toBe('a\nb\njoin');
  expect(git(repo, 'cat-file', '-s', 'feature:app.txt')).toBe('6');
});

test('an agent that breaks its .git still delivers its files, but no link that leads out', async () => {
  const node = await nodeWith(repository());
  node.work(({ attempt }, { cwd }) => {
    rmSync(at(cwd, '.git'), { recursive: true });
    symlinkSync(attempt === 1 ? '../key' : 'app.txt', at(cwd, 'link'));
    return 'Linked.';
  });
  const { status, faultsOf } = await finish(node, [edit('code')]);
  expect([status, faultsOf('code')]).toEqual(['completed', [expect.stringContaining('"link" leads out')]]);
});

test("a peer's malformed commits are refused, and leave nothing behind", async () => {
  const [repo, home] = [repository(), tempFolder()];
  const peer = cloneOf(repo);
  const base = git(repo, 'rev-parse', 'HEAD');
  const object = (type: string, content: string | Buffer) =>
    gitWith(content, peer, 'hash-object', '-w', '--literally', '--stdin', '-t', type);
  const tree = (...entries: [mode: string, name: string, id: string][]) =>
    object(
      'tree',
      Buffer.concat(entries.flatMap(([mode, name, id]) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, 'hex')])),
    );
  const onto = (parent: string, id: string) => git(peer, 'commit-tree', id, '-p', parent, '-m', 'Work');
  const file = object('blob', 'text');
  const plain = tree(['100644', 'file', file]);
  const link = (target: string) => onto(base, tree(['120000', 'link', object('blob', target)]));
  let bomb = tree(['100644', 'x'.repeat(200), file]);
  for (let depth = 0; depth < 9; depth++)
    bomb = tree(...[...'0123456789'].map((name) => ['40000', name.repeat(200), bomb] as [string, string, string]));

  let bundle = Buffer.alloc(0);
  const files = { download: async () => ({ size: bundle.length, bytes: [bundle] }) } as unknown as Files;
  const repositories = await GitRepositories.open(
    { repos: { app: repo }, containmentAt: () => ({}) },
    home,
    () => files,
  );
  const land = (head: string, change = (whole: Buffer) => whole) => {
    const pack = execFileSync('git', ['pack-objects', '--revs', '--stdout', '-q'], {
      cwd: peer,
      input: `${head}\n^${base}\n`,
    });
    bundle = Buffer.from(
      change(Buffer.concat([Buffer.from(`# v2 git bundle\n-${base} \n${head} --upload-pack=x\n\n`), pack])),
    );
    const work = [{ step_id: 'code', agent: 'peer', head, cid: '' }];
    return repositories.land(
      { workspace: { repo: 'app', base }, work, branch: 'feature', force: false },
      new AbortController().signal,
    );
  };
  const before = readdirSync(repo, { recursive: true }).sort();
  const refusals: [head: string, why: RegExp][] = [
    [onto(base, tree(['40000', '.git', plain])), /hasDotgit/],
    [onto(base, tree(['40000', '.GIT', plain])), /hasDotgit/],
    [onto(base, tree(['40000', '..', plain])), /hasDotdot/],
    [onto(base, tree(['120000', 'a', file], ['40000', 'a', plain])), /duplicateEntries/],
    [onto(base, tree(['160000', 'module', base])), /submodule "module"/],
    ...['/etc', '..', 'a/../..', '.git/config'].map((target): [string, RegExp] => [link(target), /leads out/]),
    [onto(onto(base, bomb), plain), /adds more than/],
    [git(peer, 'commit-tree', plain, '-m', 'Unrelated'), /do not start from/],
  ];
  for (const [head, why] of refusals) await expect(land(head)).rejects.toThrow(why);
  const sound = onto(base, plain);
  await expect(land(sound, (whole) => whole.subarray(0, -30))).rejects.toThrow('"code" cannot be used');
  await expect(land(sound, () => Buffer.from('text'))).rejects.toThrow('not a git bundle');
  expect([readdirSync(repo, { recursive: true }).sort(), leftIn(home)]).toEqual([before, []]);
  expect((await land(sound)).commit).toBe(sound);
  expect(workspaceSchema.safeParse({ repo: 'app', base: '--output=x' }).success).toBe(false);
});
