import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startCli, tempFolder } from '../support/daemon.js';

/**
 * The fixer first only talks, then fixes half, then ignores the review, then fixes the rest. The reviewer judges by the
 * diff in its prompt alone.
 */
const AGENT = `
case $(sed 's/"inputs".*//; s/.*"step_id":"\\([^"]*\\)".*"attempt":\\([0-9]*\\).*/\\1 \\2/' "$SOCIETY_STEP_FILE") in
  'fix 2') echo 'a + b' > sum.txt; echo fixed ;;
  'fix 4') echo '1 + 1 = 2' > 'süm test.txt'; echo tested ;;
  review_fix*) grep -q '^+1 + 1 = 2' && echo '{"decision":"approve"}' || echo '{"decision":"request_revision","feedback":"Add a test."}' ;;
  *) echo 'All done.' ;;
esac`;

test('a fix in a git repository is sent back, revised and approved, and doing nothing never counts as done', async () => {
  const repo = tempFolder();
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'core.quotePath=false', ...args], { cwd: repo, encoding: 'utf8' });
  git('init', '--quiet');
  writeFileSync(join(repo, 'sum.txt'), 'a - b\n');
  git('add', 'sum.txt');
  writeFileSync(join(repo, 'notes.txt'), 'my own unfinished work\n');

  const args = ['run', 'Sums are wrong', '--template', 'bug_fix', '--cwd', repo, '--exec', AGENT, '--json'];
  const { code, stdout, stderr } = await startCli(join(repo, 'home'), args).finished;
  expect(code, stderr).toBe(0);
  const fix = JSON.parse(stdout).steps.find(({ step_id }) => step_id === 'fix');
  expect(fix.history).toMatchObject([
    { outcome: 'failed', detail: expect.stringContaining('none has changed') },
    { outcome: 'revision_requested', detail: 'Add a test.' },
    { outcome: 'failed', detail: expect.stringContaining('no file has changed since the review') },
    { outcome: 'accepted' },
  ]);

  const [{ artifact_type, content }] = fix.result.artifacts;
  expect(artifact_type).toBe('diff');
  expect(content.match(/^[-+].*/gm).map((line) => line.trim())).toEqual([
    ...['--- a/sum.txt', '+++ b/sum.txt', '-a - b', '+a + b'],
    ...['--- /dev/null', '+++ b/süm test.txt', '+1 + 1 = 2'],
  ]);
  expect(readFileSync(join(repo, 'sum.txt'), 'utf8')).toBe('a + b\n');
  expect(git('status', '--short')).toBe('AM sum.txt\n?? notes.txt\n?? "süm test.txt"\n');
});
