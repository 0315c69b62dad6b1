import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dueNotifications, NO_MEMORY } from '../../src/cli/notify/news.js';
import { createNode, Mission } from '../../src/index.js';
import { cli, PATIENTLY, SANDBOX_IF_ANY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { ASKERS, askingLab, DATABASE, task } from './support.js';

test.each(Object.entries(ASKERS))('by %s, a Mission stalls until it has an answer callback', async (_, executor) => {
  const mission = new Mission({ goal: 'Build', steps: [{ step_id: 'x', description: 'Do x.' }], executor });
  await mission.run();
  expect([mission.status, mission.reason]).toEqual([
    'stalled',
    expect.stringMatching(/What for x\?.*no answer callback/),
  ]);
  await mission.run({ answer: ({ step_id }) => `for ${step_id}` });
  expect(mission.steps).toMatchObject([{ status: 'done', result: { memo: 'for x' }, feedback: [] }]);

  const inner = new Mission({ goal: 'Part', steps: [{ step_id: 'y', description: 'Do y.' }], executor });
  const steps = [{ step_id: 'part', description: 'Do it.', executor: inner }];
  const outer = await new Mission({ goal: 'Whole', steps, answer: ({ question }) => `${question} This.` }).run();
  expect(outer.steps[0]?.result?.memo).toBe('What for y? This.');
});

test("the questions of a fan-out's items share one notification", async () => {
  const { w, summon, open } = await askingLab();
  w.client.work(ASKERS.needs_input);
  await summon([task('each', [], { for_each: [1, 2, 3] }), task('one')]);
  const state = { now: 0, startedAt: 0, rooms: [], missions: [], approvals: [], questions: await open(4) };
  const { due } = dueNotifications(state, NO_MEMORY);
  expect(due.map(({ kind, count, detail }) => [kind, count, detail]).sort()).toEqual([
    ['question', undefined, 'What for one?'],
    ['question', 3, 'What for each[0]?'],
  ]);
});

test('a connected handler asks, and the command line lists and answers it', async () => {
  const home = tempFolder();
  const { client } = await startDaemon([], home);
  client.work((_, { ask }) => ask(`${DATABASE.question}\u001b[2J`, { choices: DATABASE.choices }));
  const { chain_id } = await client.summon({ goal: 'Build', steps: [task('x')] });
  await expect.poll(() => client.listQuestions(), PATIENTLY).toHaveLength(1);
  const { stdout } = await cli(home, 'questions');
  expect(stdout).toContain('│ Postgres or SQLite?\\u001b[2J\nChoices: "Postgres", "SQLite"');
  expect(await cli(home, 'answer', stdout.split(':')[0] as string, 'sqlite')).toMatchObject({ code: 0 });
  expect((await client.waitForChain(chain_id)).steps[0]?.result?.memo).toBe('SQLite');
}, 60_000);

test('a member that may not answer is told who may, by name', async () => {
  const home = tempFolder();
  const { client } = await startDaemon([], home);
  const ada = await createNode({ name: 'ada', rooms: [(await client.getInvite()).invite] });
  onTestFinished(() => ada.close());
  ada.work(ASKERS.ask);
  await ada.summon({ goal: 'Build', steps: [task('x')] });
  await expect.poll(() => client.listQuestions(), PATIENTLY).toHaveLength(1);
  const { stdout, stderr } = await cli(home, 'questions');
  expect([stdout, stderr]).toEqual([expect.stringContaining('It waits for ada.'), '']);
  const refused = await cli(home, 'answer', stdout.split(':')[0] as string, 'This.');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('Ask ada.') });
}, 60_000);

test('run with no terminal says how to answer, and --yes gives no answer', async () => {
  const [home, plan] = [tempFolder(), join(tempFolder(), 'plan.json')];
  writeFileSync(plan, JSON.stringify({ goal: 'Build', steps: [task('x', [], { max_retries: 0 })] }));
  const agent = "grep -o 'MariaDB, please' || echo 'Postgres or SQLite?'";
  const run = startCli(home, ['run', plan, '--yes', '--agents', '1', '--exec', agent, ...SANDBOX_IF_ANY]);
  const HINT = /society-node (--home \S+ answer question_\w+) TEXT\) to: Postgres or SQLite\?/;
  await vi.waitFor(() => expect(run.output.stderr).toMatch(HINT), PATIENTLY);
  await cli(home, ...(HINT.exec(run.output.stderr)?.[1]?.split(' ') ?? []), 'MariaDB,', 'please');
  expect(await run.finished).toMatchObject({ code: 0, stdout: expect.stringContaining('MariaDB, please') });
  expect(run.output.stderr).not.toContain('will run again');
}, 60_000);
