/** What each step finds in its worktree, and what reaches the branch. */
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { briefOf } from '../../src/agents/prompt.js';
import type { WorkHandler } from '../../src/index.js';
import { block, serveModel } from '../models/server.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import {
  alone,
  commit,
  edit,
  finish,
  git,
  leftIn,
  namesIn,
  nodeWith,
  read,
  repository,
  step,
  write,
} from './support.js';

const APPROVE = { decision: 'approve' } as const;

test('work reaches a step through waits, groups, fan-outs, rounds and reviews, and no other work does', async () => {
  const seen: Record<string, string> = {};
  const repo = repository({ app: '' });
  const { node, chain_id, status, workspace, stepOf } = await alone(
    repo,
    [
      edit('a'),
      edit('beside'),
      { step_id: 'nap', depends_on: ['a'], sleep: 1 },
      {
        step_id: 'fan',
        depends_on: ['nap'],
        for_each: [0, 1],
        steps: [edit('code'), step('look', ['code'], { kind: 'review' })],
      },
      step('never', ['fan'], { when: false }),
      edit('round', ['fan', 'never'], { repeat: { until: 'output == 1', max: 2 } }),
      step('read', ['round']),
    ],
    ({ step_id, edits, kind }, { cwd }) => {
      seen[step_id] = namesIn(cwd).join(' ');
      if (edits) write(cwd, { [step_id.replace(/\W|code/g, '')]: step_id });
      return kind === 'review' ? APPROVE : { output: Number(step_id === 'round[1]') };
    },
  );
  expect(status).toBe('completed');
  expect(seen).toEqual({
    a: 'app',
    beside: 'app',
    'fan[0]/code': 'a app',
    'fan[1]/code': 'a app',
    'fan[0]/look': 'a app fan0',
    'fan[1]/look': 'a app fan1',
    'round[0]': 'a app fan0 fan1',
    'round[1]': 'a app fan0 fan1 round0',
    read: 'a app fan0 fan1 round0 round1',
  });
  expect(workspace?.heads).toEqual(['beside', 'round[1]']);

  const { warnings } = await node.checkoutChain(chain_id, { branch: 'feature' });
  expect(warnings).toMatchObject([{ code: 'merged_at_checkout' }]);
  expect(git(repo, 'ls-tree', '--name-only', 'feature').replaceAll('\n', ' ')).toBe(
    'a app beside fan0 fan1 round0 round1',
  );
  const messages = git(repo, 'log', '-z', '--format=%B', 'main..feature').split('\0').filter(Boolean);
  expect(messages).toHaveLength(8);
  for (const message of messages)
    expect(message).toMatch(new RegExp(`^Society-Step: .+\nSociety-Agent: ${node.did}$`, 'm'));
  expect(git(repo, 'fsck', '--strict', '--no-dangling') + git(repo, 'status', '--porcelain')).toBe('');

  const { commits, artifacts = [] } = stepOf('a')?.result ?? {};
  expect(commits?.base).toBe(git(repo, 'rev-parse', 'main'));
  expect(artifacts[0]?.content).toContain('+++ b/a\n');
  const { path } = await node.saveArtifact(artifacts[1]?.cid ?? '', join(tempFolder(), 'a.bundle'));
  expect(git(repo, 'bundle', 'unbundle', path)).toBe(`${commits?.head} HEAD`);
  expect(await node.verify(chain_id)).toMatchObject({ ok: true });
});

test('a revision starts from its own commit and must change it, and rejected work is gone', async () => {
  const [repo, home] = [repository(), tempFolder()];
  const verdicts = ['request_revision', 'reject', 'approve'] as const;
  const [found, folders] = [[] as string[], new Set<unknown>()];
  let reviews = 0;
  const { node, chain_id, faultsOf } = await alone(
    repo,
    [edit('code', [], { max_retries: 5 }), step('look', ['code'], { kind: 'review' })],
    ({ kind, attempt }, { cwd }) => {
      if (kind === 'review') return { decision: verdicts[reviews++] ?? 'approve' };
      found.push(namesIn(cwd).join(' '));
      folders.add(cwd);
      return attempt === 1 || attempt === 3 ? 'Nothing.' : write(cwd, { [`try${attempt}`]: 'x' });
    },
    { home },
  );
  expect(found).toEqual(['app.txt', 'app.txt', 'app.txt try2', 'app.txt try2', 'app.txt']);
  expect(faultsOf('code')).toEqual([
    expect.stringContaining('none has changed'),
    expect.stringContaining('no file has changed since'),
  ]);
  expect(folders.size).toBe(1);
  expect(leftIn(home)).toEqual([]);
  await node.checkoutChain(chain_id, { branch: 'feature' });
  expect(git(repo, 'log', '--format=', '--name-only', 'main..feature')).toBe('try5');
});

const conflicting: WorkHandler = ({ step_id }, { cwd }) => write(cwd, { 'app.txt': `${step_id}\n` });

test('a conflict goes to the dependent step, whose result has no markers and can be sent back', async () => {
  const repo = repository();
  let prompt = '';
  const { node, chain_id, faultsOf, stepOf } = await alone(
    repo,
    [
      edit('a'),
      edit('b'),
      step('join', ['a', 'b'], { kind: 'merge', max_retries: 4 }),
      step('test', ['join'], { kind: 'verification', reviews: ['join'] }),
    ],
    (held, context) => {
      const { cwd } = context;
      if (held.edits) return conflicting(held, context);
      if (held.step_id === 'test') return { status: read(cwd, 'app.txt') === 'a and b\n' ? 'completed' : 'failed' };
      prompt ||= briefOf(held);
      expect(held.workspace?.conflicts).toEqual(held.attempt < 4 ? ['app.txt'] : []);
      if (held.attempt === 1) commit(cwd, { note: '' }, 'Keep the markers');
      else write(cwd, { 'app.txt': ['a\n=======\nb\n', 'a or b\n', 'a and b\n'][held.attempt - 2] ?? '' });
      return 'Merged.';
    },
  );
  expect(prompt).toMatch(/conflicts in the files below.*"app.txt"/s);
  expect(faultsOf('join')).toEqual(Array(2).fill(expect.stringContaining('Conflict markers are left in "app.txt"')));
  expect(await node.checkoutChain(chain_id, { branch: 'feature' })).toMatchObject({ warnings: [] });
  expect(git(repo, 'show', 'feature:app.txt')).toBe('a and b');
  expect(git(repo, 'rev-parse', 'feature~^@').split('\n')).toEqual(
    ['a', 'b'].map((id) => stepOf(id)?.result?.commits?.head),
  );
  expect(git(repo, 'log', '-p', '-m', 'feature')).not.toContain('<<<<<<<');
});

test('a review does not judge conflicting work, and a checkout of it says what to do', async () => {
  const repo = repository();
  const { node, faultsOf } = await alone(
    repo,
    [edit('a'), edit('b'), step('look', ['a', 'b'], { kind: 'review', max_retries: 0 })],
    conflicting,
  );
  expect(faultsOf('look')).toEqual([expect.stringMatching(/"a", "b" conflicts in "app.txt".*kind: merge/)]);

  const { chain_id } = await finish(node, [edit('a'), edit('b')]);
  await expect(node.checkoutChain(chain_id, { branch: 'both' })).rejects.toThrow(/conflicts in "app.txt".*--step/);
  await node.checkoutChain(chain_id, { branch: 'one', step: 'a' });
  await node.checkoutChain(chain_id, { branch: 'one', step: 'a' });
  await expect(node.checkoutChain(chain_id, { branch: 'one', step: 'b' })).rejects.toThrow('--force');
  for (const branch of ['main', 'one/two', '--all', 'a b', 'HEAD', '@{-1}'])
    await expect(node.checkoutChain(chain_id, { branch, step: 'b', force: true })).rejects.toMatchObject({
      code: 'invalid_input',
    });
  expect(git(repo, 'show', 'one:app.txt')).toBe('a');
  await node.checkoutChain(chain_id, { branch: 'one', step: 'b', force: true });
  expect([git(repo, 'show', 'one:app.txt'), git(repo, 'branch', '--format=%(refname:short)')]).toEqual([
    'b',
    'main\none',
  ]);
});

test('only a step that may edit delivers, a patch counts as an edit, and a review may not pass its own change', async () => {
  const patch = '--- a/app.txt\n+++ b/app.txt\n@@ -1 +1 @@\n-one\n+two\n';
  const { status, stepOf, faultsOf } = await alone(
    repository(),
    [
      step('think'),
      edit('code', ['think']),
      step('look', ['code'], { kind: 'review' }),
      step('sum', ['look'], { kind: 'merge' }),
    ],
    ({ step_id, attempt }, { cwd }) => {
      if (step_id === 'think') return write(cwd, { notes: 'x' });
      if (step_id === 'code') return { artifacts: [{ artifact_type: 'diff', content: patch }] };
      if (step_id === 'sum') return `${namesIn(cwd)} ${read(cwd, 'app.txt')}`;
      write(cwd, attempt === 1 ? { 'app.txt': 'mended\n' } : { 'test.log': 'x' });
      return APPROVE;
    },
  );
  expect(status).toBe('completed');
  expect(stepOf('think')?.result).toMatchObject({ memo: expect.stringContaining('were not kept'), artifacts: [] });
  expect(faultsOf('look')).toEqual([expect.stringContaining('must not edit')]);
  expect(stepOf('sum')?.result).toMatchObject({ memo: 'app.txt two\n', artifacts: [] });
});

test('work that came with a question is there after the answer', async () => {
  const repo = repository();
  const node = await nodeWith(repo);
  node.work(({ answers }, { cwd }) =>
    answers ? read(cwd, 'draft') : { status: 'needs_input', question: 'Good?', memo: write(cwd, { draft: 'half' }) },
  );
  const ended = finish(node, [edit('code')]);
  await vi.waitFor(async () => node.answer((await node.listQuestions())[0]?.id ?? '', 'Yes'), PATIENTLY);
  expect((await ended).stepOf('code')?.result).toMatchObject({ memo: 'half', commits: {} });
});

test('a rerun keeps the base, a mission takes a new one when told, and a template that edits finds the repository', async () => {
  const repo = repository();
  const base = git(repo, 'rev-parse', 'HEAD');
  const { node, chain_id } = await alone(repo, [edit('a'), step('read', ['a'])], ({ edits }, { cwd }) =>
    edits ? write(cwd, { a: 'a' }) : namesIn(cwd).join(' '),
  );
  commit(repo, { later: '' });
  const rerun = await node.waitForChain((await node.rerunChain(chain_id, { from: 'read' })).chain_id);
  expect(rerun).toMatchObject({ workspace: { base }, steps: [{ kept: true }, { result: { memo: 'a app.txt' } }] });

  const { id } = await node.createMission({
    goal: 'Watch',
    cadence: 'manual',
    steps: [step('read')],
    workspace: { repo: 'app', base: 'main~' },
  });
  const cycle = async () =>
    (await node.waitForChain((await node.runMission(id)).chain_id ?? '')).steps[0]?.result?.memo;
  expect(await cycle()).toBe('app.txt');
  await node.updateMission(id, { workspace: { repo: 'app' } });
  expect(await cycle()).toBe('app.txt later');
  expect(await node.verify(id)).toMatchObject({ ok: true });

  expect((await node.summon({ goal: 'Fix it', template: 'bug_fix' })).workspace?.repo).toBe('app');
  expect((await node.summon({ goal: 'Think', template: 'simple_task' })).workspace).toBeUndefined();
});

test('a cancel leaves no worktree', async () => {
  const home = tempFolder();
  const node = await nodeWith(repository(), { home });
  let folder = '';
  node.work((_, { cwd = '', signal }) => {
    folder = cwd;
    return new Promise((resolve) => signal.addEventListener('abort', () => resolve('Stopped.')));
  });
  const { chain_id } = await node.summon({ goal: 'Wait', workspace: { repo: 'app' }, steps: [edit('a')] });
  await vi.waitFor(() => expect(existsSync(folder)).toBe(true), PATIENTLY);
  await node.cancelChain(chain_id);
  await vi.waitFor(() => expect(leftIn(home)).toEqual([]), PATIENTLY);
});

test('a repository that cannot be used is refused with the cause, and uncommitted changes are left out', async () => {
  const repo = repository({ 'src/app.txt': 'one\n' });
  await expect(nodeWith(join(repo, 'src'))).rejects.toThrow(/is inside the repository .* Give that folder/);
  await expect(nodeWith(tempFolder())).rejects.toThrow('is not a git repository');
  for (const copy of ['src', 'missing', '../x', '.git/config'])
    await expect(nodeWith(undefined, { repos: { app: { path: repo, copy: [copy] } } })).rejects.toMatchObject({
      code: 'invalid_input',
    });

  const node = await nodeWith(undefined, { repos: { app: repo, empty: repository(null) } });
  const summon = (repo: string, base?: string) =>
    node.summon({ goal: 'Read', steps: [step('read')], workspace: { repo, base } });
  await expect(summon('empty')).rejects.toThrow('has no commit');
  await expect(summon('ap')).rejects.toThrow('--repo ap=PATH. Did you mean "app"?');
  for (const base of ['--output=x', 'nowhere', 'HEAD:src', '^HEAD', 'HEAD..HEAD'])
    await expect(summon('app', base)).rejects.toThrow('names no commit');
  await expect(node.summon({ goal: 'Fix it', template: 'bug_fix' })).rejects.toThrow('several repositories');

  rmSync(join(repo, 'src/app.txt'));
  const { chain_id, warnings } = await summon('app');
  expect(warnings.map(({ code }) => code)).toEqual(['missing_repo', 'uncommitted_changes']);
  await expect(node.claimStep('read')).rejects.toThrow(
    'only to a worker on a node that was started with --repo app=PATH',
  );
  node.work((_, { cwd }) => read(cwd, 'src/app.txt'));
  expect((await node.waitForChain(chain_id)).steps[0]?.result?.memo).toBe('one\n');
});

test('a planner is told of edits, and its plan then works in the only repository', async () => {
  const { model } = await serveModel(({ prompt }) =>
    block({ steps: [{ step_id: 'code', description: 'Change it.', edits: prompt.includes('`edits`: true') }] }),
  );
  const node = await nodeWith(repository(), { model });
  expect((await node.summon({ goal: 'Improve the app' })).workspace?.repo).toBe('app');
});
