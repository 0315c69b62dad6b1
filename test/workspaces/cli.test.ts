/** Workspaces through the command line, and through daemons. */
import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test, vi } from 'vitest';
import { cli, HAS_SANDBOX, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { cloneOf, commit, edit, git, leftIn, read, repository, step, write } from './support.js';

function planFile(steps: unknown[]): string {
  const folder = tempFolder();
  write(folder, { 'plan.json': JSON.stringify({ goal: 'Improve the app', steps }) });
  return join(folder, 'plan.json');
}

test('run leaves a checked branch, and a command can use git in its worktree', async () => {
  const repo = repository();
  write(repo, { 'app.txt': 'uncommitted\n' });
  const plan = planFile([edit('code'), step('test', ['code'], { kind: 'review', run: 'test' })]);
  const agent = 'echo more >> app.txt && git diff --quiet base; git commit -qam "Add a line" && git log --oneline';
  const { code, stderr } = await cli(
    tempFolder(),
    ...[
      'run',
      plan,
      '--agents=2',
      '--exec',
      agent,
      '--command',
      'test=test -e ready && test $(grep -c more app.txt) = 2',
    ],
    ...['--repo', `app=${repo}`, '--setup', 'app=touch ready', '--branch', 'feature'],
  );
  expect(stderr).toMatch(/uncommitted changes .* are left out.*The work is on the branch feature/s);
  expect(code).toBe(0);
  expect(git(repo, 'log', '--format=%s', 'main..feature')).toBe('Add a line\nAdd a line');
  expect([git(repo, 'show', 'feature:app.txt'), read(repo, 'app.txt')]).toEqual(['one\nmore\nmore', 'uncommitted\n']);
});

test('run finds a wrong branch or repository before it starts an agent', async () => {
  const [repo, home] = [repository(), tempFolder()];
  git(repo, 'branch', 'taken');
  const refusals: [string[], string][] = [
    [['--branch=new'], 'needs a repository'],
    [[`--repo=app=${repo}`, '--branch=taken'], 'exists in'],
    [[`--repo=app=${repo}`, '--branch=new', '--template=simple_task'], 'nothing to put on a branch'],
    [[`--repo=app=${repo}`, '--setup=ap=make'], 'Did you mean "app"?'],
  ];
  for (const [flags, why] of refusals)
    expect((await cli(home, 'run', 'Fix it', '--template=bug_fix', '--exec=true', ...flags)).stderr).toContain(why);
  expect(existsSync(join(home, 'runs'))).toBe(false);
});

test('a resumed run accepts the branch that it made, and moves no other', async () => {
  const [repo, home, plan] = [repository(), tempFolder(), planFile([edit('a')])];
  git(repo, 'branch', 'taken');
  const run = (...flags: string[]) =>
    cli(home, 'run', plan, '--agents=1', '--exec=echo more >> app.txt; echo Done.', `--repo=app=${repo}`, ...flags);
  expect((await run('--branch=feature')).code).toBe(0);
  expect((await run('--resume', '--branch=feature')).code).toBe(0);
  expect((await run('--resume', '--branch=taken')).stderr).toContain('exists in');
  expect([git(repo, 'show', 'feature:app.txt'), git(repo, 'show', 'taken:app.txt')]).toEqual(['one\nmore', 'one']);
});

test('run keeps parallel work that conflicts on a branch each', async () => {
  const repo = repository();
  const flags = ['--agents=1', '--exec=echo $PWD > app.txt; echo Done.', `--repo=app=${repo}`, '--branch=feature'];
  const { code, stderr } = await cli(tempFolder(), 'run', planFile([edit('a'), edit('b')]), ...flags);
  expect([code, stderr]).toEqual([1, expect.stringContaining('conflicts in "app.txt"')]);
  expect(git(repo, 'branch', '--format=%(refname:short)')).toBe('feature-1\nfeature-2\nmain');
});

test('two daemons with separate clones finish a plan, though one is killed at work', async () => {
  const repo = repository();
  const clone = cloneOf(repo);
  commit(repo, { unpushed: 'new\n' });
  const ada = await startDaemon(['--repo', `app=${repo}`]);
  ada.client.work((_, { cwd }) => ({ decision: read(cwd, 'copy') === 'new\nlocal' ? 'approve' : 'reject' }));

  const home = tempFolder();
  write(clone, { local: 'local' });
  write(home, { 'config.yaml': `repo: { app: ${relative(home, clone)} }\ncopy: { app: [local] }\ncapability: code\n` });
  const room = ['--room', (await ada.client.getInvite()).invite];
  const bob = await startDaemon([...room, '--exec', 'touch begun; sleep 600'], home);
  const steps = [
    edit('code', [], { requirements: { capabilities: ['code'] } }),
    step('look', ['code'], { kind: 'review' }),
  ];
  const { stdout } = await cli(ada.home, 'summon', '--file', planFile(steps), '--workspace', 'app');
  await vi.waitFor(
    () => expect(leftIn(home).some((name) => existsSync(join(home, 'steps', name, 'begun')))).toBe(true),
    PATIENTLY,
  );
  await bob.stop('SIGKILL');

  const intrude = HAS_SANDBOX ? `touch "${clone}/.git/objects/x" "${clone}/x";` : '';
  const again = await startDaemon([...room, '--exec', `${intrude} cat unpushed local > copy; ls`], home);
  const chain = await again.client.waitForChain(stdout.trim());
  expect(['.git/objects/x', 'x'].filter((path) => existsSync(join(clone, path)))).toEqual([]);
  expect([chain.status, leftIn(home), leftIn(ada.home)]).toEqual(['completed', [], []]);
  expect((await cli(home, 'chain', 'checkout', chain.chain_id, '--branch', 'feature')).stdout).toContain(
    'on the branch feature',
  );
  expect(git(clone, 'ls-tree', '--name-only', 'feature')).toBe('app.txt\ncopy\nunpushed');
});
