import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WorkTree } from '../../src/agents/work-tree.js';
import { Mission, modelAgent } from '../../src/index.js';
import { modelSaying, step } from '../mission-class/support.js';

function repository() {
  const cwd = mkdtempSync(join(tmpdir(), 'work-tree-'));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const git = (...args: string[]) => execFileSync('git', args, { cwd, stdio: 'pipe' });
  git('init');
  return { cwd, git, file: join(cwd, 'sum.js') };
}

async function diffOf(cwd: string, edit: () => void): Promise<string> {
  const tree = (await WorkTree.at(cwd)) as WorkTree;
  const before = await tree.baseline('key');
  edit();
  return tree.diff(before, await tree.snapshot());
}

test('an edit of the same size, made in the second that the file was added, is seen', async () => {
  const { cwd, git, file } = repository();
  const backdate = (path: string) => utimesSync(path, 1e9, 1e9);
  const write = (text: string) => {
    writeFileSync(file, text);
    backdate(file);
  };
  git('config', 'core.trustctime', 'false');
  write('a - b\n');
  git('add', '.');
  backdate(join(cwd, '.git', 'index'));
  expect(await diffOf(cwd, () => write('a + b\n'))).toContain('+a + b');
});

test('an inner repository with no commit does not hide the other changes', async () => {
  const { cwd, git, file } = repository();
  git('init', 'inner');
  expect(await diffOf(cwd, () => writeFileSync(file, 'new\n'))).toContain('+new');
});

test('a repository that git refuses is not taken for a plain folder', async () => {
  const { cwd } = repository();
  writeFileSync(join(cwd, '.git', 'config'), '[');
  await expect(WorkTree.at(cwd)).rejects.toThrow(/bad config/);
  rmSync(join(cwd, '.git'), { recursive: true });
  expect(await WorkTree.at(cwd)).toBeUndefined();
});

test('a model that only says that it has edited is not done', async () => {
  const executor = modelAgent({ model: modelSaying('Fixed.').model, cwd: repository().cwd });
  const steps = [step('fix', { edits: true, max_retries: 0 })];
  expect((await new Mission({ goal: 'Fix it', steps, executor }).run()).reason).toMatch(/none has changed/);
});
