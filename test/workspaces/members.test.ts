/** Members with clones of their own, and no remote in common. */
import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import type { Repositories } from '../../src/node/ports/repositories.js';
import { BUNDLE, bundleName } from '../../src/protocol/workspace.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { lab, task } from '../support/sim.js';
import {
  alone,
  cloneOf,
  commit,
  edit,
  finish,
  git,
  gitWith,
  joined,
  nodeWith,
  read,
  repository,
  step,
  write,
} from './support.js';

function addCommits(repo: string, count: number): void {
  const one = (at: number) =>
    `commit refs/heads/main\ncommitter O <o@example.org> ${at + 1} +0000\ndata 0\n${at ? '' : 'from refs/heads/main^0\n'}\n`;
  gitWith(Array.from({ length: count }, (_, at) => one(at)).join(''), repo, 'fast-import', '--quiet');
}

test('a member that is behind gets the base, merges to the same commit, and can check the work out', async () => {
  const repo = repository();
  addCommits(repo, 120);
  const behind = cloneOf(repo);
  const base = commit(repo, { unpushed: 'new' });
  const ada = await nodeWith(repo, { capabilities: ['ada'] });
  const bob = await joined(ada, behind, { capabilities: ['bob'] });
  for (const node of [ada, bob])
    node.work(({ step_id, edits }, { cwd }) =>
      edits ? write(cwd, { [step_id]: read(cwd, 'unpushed') }) : git(cwd, 'rev-parse', 'HEAD'),
    );
  const on = (name: string) => ({ requirements: { capabilities: [name] } });
  const { chain_id, stepOf } = await finish(ada, [
    edit('a', [], on('ada')),
    edit('b', [], on('bob')),
    step('here', ['a', 'b'], on('ada')),
    step('there', ['b', 'a'], on('bob')),
  ]);
  const merged = stepOf('here')?.result?.memo;
  expect(stepOf('there')?.result?.memo).toBe(merged);
  expect(() => git(behind, 'cat-file', '-e', base)).toThrow();

  await bob.waitForChain(chain_id);
  expect(await bob.checkoutChain(chain_id, { branch: 'feature' })).toMatchObject({ commit: merged, base });
  expect([git(behind, 'show', 'feature:a'), git(behind, 'fsck', '--no-dangling')]).toEqual(['new', '']);
});

test('a member that is far behind works from the files alone, and one that has the base fetches nothing', async () => {
  const repo = repository();
  const old = cloneOf(repo);
  addCommits(repo, 120);
  const ada = await nodeWith(repo);
  const bob = await joined(ada, old);
  const worker = bob.work((_, { cwd }) => write(cwd, { count: git(cwd, 'rev-list', '--count', 'HEAD') }));
  const { chain_id } = await finish(ada, [edit('a')]);
  await ada.checkoutChain(chain_id, { branch: 'feature' });
  expect([git(repo, 'show', 'feature:count'), git(repo, 'rev-list', '--count', 'feature')]).toEqual(['1', '122']);
  await bob.waitForChain(chain_id);
  await expect(bob.checkoutChain(chain_id, { branch: 'feature' })).rejects.toThrow('Fetch that with git first');
  await worker.stop();

  const home = tempFolder();
  (await joined(ada, cloneOf(repo), { home })).work((_, { cwd }) => read(cwd, 'app.txt'));
  expect((await finish(ada, [step('read')])).status).toBe('completed');
  expect(readdirSync(home, { recursive: true }).filter((name) => name.includes('bafyrei'))).toEqual([]);
});

test('a shallow clone can summon, work and check out, and stays as shallow as it was', async () => {
  const repo = repository();
  commit(repo, { second: '' });
  const shallow = cloneOf(repo, '--depth=1');
  const boundary = read(shallow, '.git/shallow');
  const ada = await nodeWith(shallow);
  (await joined(ada, repository(null))).work((_, { cwd }) => write(cwd, { a: git(cwd, 'log', '--format=%s') }));
  await ada.checkoutChain((await finish(ada, [edit('a')])).chain_id, { branch: 'feature' });
  expect([git(shallow, 'show', 'feature:a'), read(shallow, '.git/shallow')]).toEqual(['Change', boundary]);
});

test('a repository with SHA-256 names works too', async () => {
  const repo = tempFolder();
  git(repo, 'init', '--quiet', '--object-format=sha256');
  commit(repo, { app: '' });
  const { node, chain_id } = await alone(repo, [edit('a'), edit('b')], ({ step_id }, { cwd }) =>
    write(cwd, { [step_id]: '' }),
  );
  expect((await node.checkoutChain(chain_id, { branch: 'feature' })).commit).toHaveLength(64);
});

test('a step waits, and says why, until a worker has the repository', async () => {
  const repo = repository();
  const ada = await nodeWith(repo);
  const bob = await joined(ada, undefined);
  bob.work(() => 'Never.');
  const { chain_id } = await ada.summon({
    goal: 'Read',
    workspace: { repo: 'app' },
    steps: [{ step_id: 'all', steps: [step('read')] }],
  });
  const waiting = async () => (await ada.getChain(chain_id)).steps[1]?.waiting;
  await vi.waitFor(
    async () =>
      expect(await waiting()).toMatchObject({
        reason: 'no_eligible_agent',
        detail: expect.stringContaining('--repo app=PATH'),
      }),
    PATIENTLY,
  );
  ada.work((_, { cwd }) => read(cwd, 'app.txt'));
  expect((await ada.waitForChain(chain_id)).steps[1]).toMatchObject({ attempts: 1, result: { memo: 'one\n' } });
  await expect(bob.checkoutChain(chain_id, { branch: 'feature' })).rejects.toThrow('no repository "app"');
});

test('a member that has yet to hear of the last step checks out all of the work', async () => {
  const base = '0'.repeat(40);
  const repositories: Repositories = {
    names: ['app'],
    pin: async () => ({ base, warnings: [] }),
    inWorktree: (_, handler) => handler,
    land: async ({ work }) => ({ commit: work[0]?.head ?? base, path: '/app', merged: [] }),
    close: async () => {},
  };
  const { a, b, run, summon } = await lab({ a: { services: { repositories } }, b: { services: { repositories } } });
  const id = await summon([task('e'), task('f', ['e'])], { workspace: { repo: 'app' } });
  await run(b.client.getChain(id));
  a.client.work(({ step_id }) => ({
    artifacts: [{ artifact_type: BUNDLE, name: bundleName(base, step_id.repeat(40)), content: step_id }],
  }));
  const landed = await run(a.client.waitForChain(id).then(() => b.client.checkoutChain(id, { branch: 'feature' })));
  expect(landed).toMatchObject({ commit: 'f'.repeat(40), warnings: [] });
});
