/** What the node does outside the sandbox is not steered by a worktree's files or an agent's words. */
import { chmodSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { runProcess } from '../../src/agents/commands/run-process.js';
import { HAS_SANDBOX, tempFolder } from '../support/daemon.js';
import { alone, at, edit, git, gitWith, repository, write } from './support.js';

afterEach(() => vi.unstubAllEnvs());

/** Programs that leave a file in `traces` if they are run. */
function plant(cwd: string | undefined, names: string[], traces: string): void {
  for (const name of names) {
    write(cwd, { [`bin/${name}`]: `#!/bin/sh\n: > ${join(traces, name)}\n` });
    chmodSync(at(cwd, `bin/${name}`), 0o755);
  }
}

test('a relative entry of PATH finds no git in a worktree', async () => {
  const [repo, traces] = [repository(), tempFolder()];
  vi.stubEnv('PATH', `bin${delimiter}${process.env.PATH}`);
  const { status } = await alone(repo, [edit('code')], (_, { cwd }) => {
    plant(cwd, ['git'], traces);
    return 'Done.';
  });
  expect([status, readdirSync(traces)]).toEqual(['completed', []]);
});

test("the shell that ends a command runs no program from the command's folder", async () => {
  const [cwd, traces] = [tempFolder(), tempFolder()];
  plant(cwd, ['grep', 'sed', 'sort', 'sleep'], traces);
  const env = { PATH: ['bin', join(cwd, 'bin'), process.env.PATH].join(delimiter) };
  await runProcess(['/bin/sh', '-c', ':'], { cwd, env, input: '', signal: new AbortController().signal });
  expect(readdirSync(traces)).toEqual([]);
});

test('a pipe that the set-up command leaves in .git is not written to', async () => {
  const setup = 'rm .git/info/exclude && mkfifo .git/info/exclude';
  const { status } = await alone('', [edit('code')], (_, { cwd }) => write(cwd, { new: '' }), {
    repos: { app: { path: repository(), setup } },
    commandSettings: { sandbox: HAS_SANDBOX },
  });
  expect(status).toBe('completed');
});

test.each(['---', '# ------------------------ >8 ------------------------'])(
  "a memo with the line %s cannot replace a commit's trailers",
  async (line) => {
    const repo = repository();
    const { node, chain_id } = await alone(repo, [edit('code')], (_, { cwd }) => {
      write(cwd, { new: '' });
      return `Done.\n\nSociety-\0Agent: another\n${line}\nMore.`;
    });
    await node.checkoutChain(chain_id, { branch: 'feature' });
    const message = git(repo, 'log', '-1', '--format=%B', 'feature');
    const own = `Society-Agent: ${node.did}`;
    expect(message.match(/^Society-Agent: .*/gm)).toEqual([own]);
    expect(gitWith(`${message}\n`, repo, 'interpret-trailers', '--parse')).toContain(own);
  },
);
