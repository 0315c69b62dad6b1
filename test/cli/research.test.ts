import { existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { missionSpec } from '../../src/cli/mission/spec.js';
import { reportName } from '../../src/cli/research/report-folder.js';
import { startAssistant } from '../api/mcp-client.js';
import { cli, isRunning, PATIENTLY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { pidsIn, startScript } from '../support/program.js';
import { serve } from '../support/replay.js';

const QUESTION = 'How do bees keep warm in winter?';

function documents(): string {
  const folder = tempFolder();
  const text = 'Honey bees keep their hive warm in winter by shivering in a \u001b[31mcluster.';
  writeFileSync(join(folder, 'bees.md'), `# Bees\n\n${text}\n`);
  return folder;
}

const homesIn = (folder: string): string[] => readdirSync(folder).filter((name) => name.startsWith('society'));

describe('research on a local mesh', () => {
  test('npm start researches the docs for two cycles with dual review, and leaves nothing behind', async () => {
    const temporary = tempFolder();
    const { code, stdout, stderr } = await startScript('start', [], { TMPDIR: temporary }).finished;
    expect(code, stderr).toBe(0);
    expect(stderr).toMatch(/second_review completed[\s\S]*Cycle 1 completed[\s\S]*Cycle 2 completed/);
    expect(stderr).toMatch(/Dashboard: http:\/\/127\.0\.0\.1:\d+\/[\s\S]*npm start -- --dashboard\n$/);
    expect(stderr).not.toContain('warning');
    expect(stdout.slice(0, 1_000)).toContain('When a lease runs out the step is granted again');
    expect(stdout).toMatch(/^# .*[\s\S]*\blease\b[\s\S]*References[\s\S]*\.md/);
    expect(pidsIn(stderr).map(isRunning)).toEqual([false, false, false]);
    expect(homesIn(temporary)).toEqual([]);
  });

  test.each([
    [503, 0],
    [429, 3],
  ])('it stops with the remedy when every source answers %i, and leaves nothing behind', async (status, daemons) => {
    const server = await serve(() => ({ status }));
    onTestFinished(() => server.close());
    const url = `arxiv=${server.baseUrl}`;
    const temporary = tempFolder();
    const args = ['research', QUESTION, '--source', 'arxiv', '--source-url', url];
    const { code, stdout, stderr } = await startCli(tempFolder(), args, { TMPDIR: temporary }).finished;
    expect([code, stdout]).toEqual([1, '']);
    expect(stderr).toMatch(new RegExp(`error: Every source is down.*${status}.*--files`));
    expect(pidsIn(stderr).map(isRunning)).toEqual(Array(daemons).fill(false));
    expect(homesIn(temporary)).toEqual([]);
  });

  test('bad input is refused in one line before anything starts', async () => {
    const empty = tempFolder();
    const cases: [string[], string][] = [
      [['research', QUESTION, '--files', join(empty, 'gone')], 'does not exist'],
      [['research', QUESTION, '--files', empty], 'no document'],
      [['start', '--files', empty], '--files applies to --research'],
    ];
    for (const [args, fault] of cases) {
      const { code, stderr } = await cli(empty, ...args);
      expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(fault)]]);
    }
  });
});

test('a daemon writes each report to --report-dir, catches up after a restart, and gives it to a person or an assistant', async () => {
  const reports = join(tempFolder(), 'reports');
  const files = documents();
  const args = ['--research', '--files', files, '--report-dir', reports];
  const { home, client, stop } = await startDaemon(args);
  await expect(client.joinRoom('commons')).rejects.toMatchObject({ code: 'not_authorized' });

  const created = await cli(home, 'mission', 'create', QUESTION, '--name', '../Bees', '--source', 'files');
  expect(created.stderr).not.toContain('warning');
  const id = created.stdout.trim();
  const path = join(reports, `bees-${id.slice('mission_'.length).slice(0, 12)}-cycle-0001.md`);
  await expect.poll(() => existsSync(path), PATIENTLY).toBe(true);
  const written = readFileSync(path, 'utf8');
  expect(written).toContain('by shivering');

  const [markdown, bibtex, missing] = await Promise.all([
    cli(home, 'mission', 'report', id),
    cli(home, 'mission', 'report', id, '--bibtex', '--json'),
    cli(home, 'mission', 'report', id, '--cycle', '7'),
  ]);
  expect(markdown.stdout).toContain('by shivering');
  const opened = (report: string, from: string) => resolve(from, /\]\((.+)#L3\)/.exec(report)?.[1] ?? '');
  const cited = realpathSync(join(files, 'bees.md'));
  expect([opened(written, realpathSync(reports)), opened(markdown.stdout, process.cwd())]).toEqual([cited, cited]);
  expect(markdown.stdout + written).not.toContain('\u001b');
  expect(JSON.parse(bibtex.stdout)).toEqual({ bibtex: expect.stringMatching(/@\w+\{[\s\S]*Bees/) });
  expect([missing.code === 0, missing.stdout]).toEqual([false, '']);

  const assistant = await startAssistant('2.x', home);
  expect((await assistant.call('get_mission_report', { id })).markdown).toContain('by shivering');
  const researchPolicy = { sources: ['files'], since: '2020-01-01' };
  expect(await assistant.call('create_mission', { goal: QUESTION, researchPolicy })).toMatchObject({
    researchPolicy: { since: Date.UTC(2020, 0) },
  });
  await assistant.client.close();

  expect(await stop()).toMatchObject({ code: 0 });
  rmSync(path);
  await startDaemon(['--report-dir', reports], home);
  await expect.poll(() => existsSync(path), PATIENTLY).toBe(true);
  expect(readFileSync(path, 'utf8')).toContain('by shivering');
});

test.each([
  ['..', 'mission'],
  ['C:\\Пчёлы\u001b/x\n', 'c-пчёлы-x'],
  ['a'.repeat(300), 'a'.repeat(40)],
])('a mission called %j has a safe file name', (name, title) => {
  expect(reportName({ id: `mission_${'f'.repeat(32)}`, name, goal: 'g' }, 12)).toBe(
    `${title}-ffffffffffff-cycle-0012.md`,
  );
});

test("flags override the parts of a file's researchPolicy that they name", async () => {
  const file = join(tempFolder(), 'mission.yaml');
  const policy = '{sources: "arXiv, pubmed", queries: bees, since: 2021, dualReview: false, extractCitations: false}';
  writeFileSync(file, `goal: g\nhypotheses: Bees shiver.\nresearchPolicy: ${policy}\n`);
  expect(await missionSpec(undefined, { file, gates: true, dualReview: true, query: ['wasps'] })).toMatchObject({
    hypotheses: [{ statement: 'Bees shiver.' }],
    researchPolicy: {
      sources: ['arxiv', 'pubmed'],
      queries: ['wasps'],
      since: Date.UTC(2021, 0),
      dualReview: true,
      extractCitations: false,
      scanContradictions: true,
    },
  });
  expect((await missionSpec('g', { gates: true })).researchPolicy).toBeUndefined();
});
