import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { doStep } from '../examples/code-health/plan.js';
import { isRunning, PATIENTLY, tempFolder } from './support/daemon.js';
import { pidsIn, startScript } from './support/program.js';

const BLOCK = Array.from({ length: 9 }, (_, at) => `total += price(${at});\n`).join('');

function projectWith(files: Record<string, string | Buffer>): string {
  const root = join(tempFolder(), "it's a $folder");
  mkdirSync(root);
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

function untidyProject(): string {
  const root = projectWith({
    '.gitignore': 'built/\n',
    'built/out.js': '// TODO: ignored\n',
    'README.md':
      '\uFEFF[here](<src/a b.js>) [too](src/a%20b.js#top) [gone](gone.md) `[code](no)`\r\n```\r\n[x](y)\r\n```\r\n',
    'src/a b.js': `${BLOCK}// TODO: round the total\n`,
    'src/новый\n`file`.js': `start();\n${BLOCK.replaceAll('total', '  total')}`,
    '-rf': `${'<'.repeat(7)} HEAD\n`,
    'logo.png': Buffer.from([0x89, 0, 1, 2]),
  });
  symlinkSync('.', join(root, 'loop'));
  return root;
}

function memoOf(step_id: string, root: string): string {
  const outcome = doStep({ step_id, inputs: [] }, root);
  return 'memo' in outcome ? (outcome.memo ?? '') : '';
}

describe('npm run survey', () => {
  test('three daemons survey a folder, report what is in it, and leave nothing behind', async () => {
    const [root, temporary] = [untidyProject(), tempFolder()];
    const env = { INIT_CWD: dirname(root), TMPDIR: temporary };
    const { code, stdout, stderr } = await startScript('survey', ["it's a $folder"], env).finished;
    expect(code, stderr).toBe(0);
    expect(stdout).toContain('26 lines in 5 text files. Not read: 1 binary, 1 linked or special.');
    expect(stdout).toContain('1 merge conflict and 1 note of unfinished work.');
    expect(stdout).toContain('`src/a b.js:10` `// TODO: round the total`');
    expect(stdout).toContain('`` src/новый%0A`file`.js:2 `` repeats 9 lines from `src/a b.js:1`');
    expect(stdout).toContain(
      '1 broken link among 3 from Markdown pages to files.\n\n- `README.md:1` links to `gone.md`',
    );
    expect(stderr).toMatch(/check_duplicates[\s\S]*verified the signed history of all 9 steps/);
    expect(pidsIn(stderr).map(isRunning)).toEqual([false, false, false]);
    expect(readdirSync(temporary).filter((name) => name.startsWith('society'))).toEqual([]);
  });

  test('Ctrl-C stops the daemons and removes their homes', async () => {
    const temporary = tempFolder();
    const { child, output, finished } = startScript('survey', [], { TMPDIR: temporary });
    await expect.poll(() => pidsIn(output.stderr), PATIENTLY).toHaveLength(3);
    child.kill('SIGINT');
    const { code, stderr } = await finished;
    expect([code, stderr.trim().split('\n').at(-1)]).toEqual([1, 'error: Interrupted.']);
    expect(pidsIn(stderr).filter(isRunning)).toEqual([]);
    expect(readdirSync(temporary).filter((name) => name.startsWith('society'))).toEqual([]);
  });

  test.each([
    ['missing', 'does not exist'],
    ['file', 'is not a folder'],
  ])('a path to a %s one gets one line', async (name, fault) => {
    const { code, stderr } = await startScript('survey', [join(projectWith({ file: '' }), name)]).finished;
    expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(fault)]]);
  });
});

describe("the example's agent", () => {
  test.each(['size', 'loose_ends', 'duplicates', 'links'])('approves a true %s survey, and no other', (id) => {
    const root = untidyProject();
    const review = (memo: string) =>
      doStep({ step_id: `check_${id}`, inputs: [{ step_id: id, memo, artifacts: [] }] }, root);
    const memo = memoOf(id, root);
    expect(review(memo)).toMatchObject({ decision: 'approve' });
    expect(review(memo.replace(/\d+/, '77'))).toEqual({
      decision: 'request_revision',
      feedback: expect.stringContaining('do not bear this out: 77'),
    });
    expect(review(memo.slice(0, memo.lastIndexOf('\n')))).toEqual({
      decision: 'request_revision',
      feedback: expect.stringContaining('This is missing'),
    });
  });

  test('finds nothing in an empty folder', () => {
    const root = projectWith({});
    expect(memoOf('size', root)).toBe('0 lines in 0 text files.');
    for (const id of ['loose_ends', 'duplicates', 'links']) expect(memoOf(id, root)).toMatch(/^0 .*\.$/);
  });

  test('says so when a folder is too large to read whole', () => {
    const root = projectWith(
      Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`${10 + at}.txt`, 'x'.repeat(1e6)])),
    );
    expect(memoOf('size', root)).toContain('every survey stops at `27.txt`');
  });
});
