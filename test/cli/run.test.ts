import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/api/connect.js';
import { isRunning, PATIENTLY, startCli, tempFolder } from '../support/daemon.js';

/** Notes each step that it is given in `ran`, and fails or hangs on one while a file says so. */
const AGENT = `
id=$(sed 's/"inputs".*//; s/.*"step_id":"\\([^"]*\\)".*/\\1/' "$SOCIETY_STEP_FILE")
echo "$id" >> ran
[ -e "fail-$id" ] && { echo "$id is broken" >&2; exit 1; }
[ -e "hang-$id" ] && { echo $$ > pid.tmp; mv pid.tmp pid; exec sleep 600; }
echo "work of $id"`;

function project(steps: object[]) {
  const folder = tempFolder();
  const path = (name: string) => join(folder, name);
  writeFileSync(
    path('plan.json'),
    JSON.stringify({ goal: 'g', steps: steps.map((one) => ({ description: 'd', ...one })) }),
  );
  return {
    path,
    ran: () => readFileSync(path('ran'), 'utf8').trim().split('\n'),
    run: (...flags: string[]) =>
      startCli(path('home'), ['run', path('plan.json'), '--cwd', folder, '--exec', AGENT, ...flags]),
  };
}

test('with --dashboard a run waits for an approval from there, and stays up after its result until Ctrl-C', async () => {
  const { path, run } = project([{ step_id: 'a', action: 'publish' }]);
  const { child, output, finished } = run('--agents', '1', '--dashboard');
  await expect.poll(() => output.stderr, PATIENTLY).toMatch(/Dashboard: http:[\s\S]*needs approval/);
  const [folder = ''] = readdirSync(path('home/runs'));
  const leader = await connect({ home: path(`home/runs/${folder}/agent-1`) });
  await leader.approve((await leader.listApprovals())[0]?.id ?? '');
  await expect.poll(() => output.stderr, PATIENTLY).toMatch(/until Ctrl-C/);
  expect(await leader.listChains()).toMatchObject([{ status: 'completed' }]);
  await leader.close();
  child.kill('SIGINT');
  expect(await finished).toMatchObject({ code: 0, stdout: 'work of a\n' });
});

test('a run that failed, and then lacked an approval, resumes without redoing finished steps', async () => {
  const { path, ran, run } = project([
    { step_id: 'a', requirements: { capabilities: ['gpu'] } },
    { step_id: 'b', depends_on: ['a'], max_retries: 0 },
    { step_id: 'c', depends_on: ['b'], action: 'publish' },
  ]);
  writeFileSync(path('fail-b'), '');
  expect(await run('--agents', '1').finished).toEqual({
    code: 1,
    stdout: '',
    stderr: expect.stringMatching(/✗ b failed after 1 attempt: .*b is broken[\s\S]*--resume/),
  });
  rmSync(path('fail-b'));
  expect(await run('--agents', '1', '--resume').finished).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--yes'),
  });
  expect(ran()).toEqual(['a', 'b', 'b']);
  expect(await run('--agents', '1', '--resume', '--yes').finished).toMatchObject({ code: 0, stdout: 'work of c\n' });
  expect(ran()).toEqual(['a', 'b', 'b', 'c']);
});

test('a review that nobody can take ends the run, with the remedy', async () => {
  const { run } = project([{ step_id: 'a' }, { step_id: 'check', kind: 'review', depends_on: ['a'] }]);
  const { code, stderr } = await run('--agents', '1').finished;
  expect([code, stderr]).toEqual([1, expect.stringMatching(/error: Step "check" cannot go on.*Raise --agents/)]);
});

test.each(['SIGINT', 'SIGKILL'] as const)('after %s nothing is left running, and the run resumes', async (signal) => {
  const { path, ran, run } = project([{ step_id: 'a' }, { step_id: 'b', depends_on: ['a'], max_retries: 0 }]);
  writeFileSync(path('hang-b'), '');
  // In the sandbox, the command's process ID would not be the one that this process sees.
  const { child, finished } = run('--agents', '2', '--no-sandbox');
  await expect.poll(() => existsSync(path('pid')), PATIENTLY).toBe(true);
  const [folder = ''] = readdirSync(path('home/runs'));
  const daemons = ['agent-1', 'agent-2'].map(
    (name) => JSON.parse(readFileSync(path(`home/runs/${folder}/${name}/api.json`), 'utf8')).pid,
  );

  child.kill(signal);
  expect((await finished).code).toBe(signal === 'SIGINT' ? 1 : null);
  await expect
    .poll(() => [...daemons, Number(readFileSync(path('pid'), 'utf8'))].filter(isRunning), PATIENTLY)
    .toEqual([]);

  rmSync(path('hang-b'));
  expect(await run('--agents', '2', '--resume').finished).toMatchObject({ code: 0, stdout: 'work of b\n' });
  expect(ran().filter((id) => id === 'a')).toHaveLength(1);
});

test('--yes spends nothing past a budget, and the last line says what was spent', async () => {
  const { run } = project([{ step_id: 'a' }, { step_id: 'b' }, { step_id: 'c' }]);
  const flags = ['--agents', '1', '--yes', '--exec', `echo '{"memo": "Done", "cost": 0.1}'`, '--max-cost'];
  expect(await run(...flags, '0.2').finished).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('it has spent its budget of $0.2. Spent: $0.20. Renewing it needs a person'),
  });
  expect(await run(...flags, '0.3').finished).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/\(\$0\.30\)\.\n$/),
  });
});
