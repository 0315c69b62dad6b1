import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect } from '../../src/api/connect.js';
import { PATIENTLY, startCli, tempFolder } from '../support/daemon.js';

function project(steps: object[]) {
  const folder = tempFolder();
  const path = (name: string) => join(folder, name);
  writeFileSync(path('plan.json'), JSON.stringify({ goal: 'g', steps }));
  const run = (...flags: string[]) => startCli(path('home'), ['run', path('plan.json'), '--cwd', folder, ...flags]);
  return { path, run };
}

const named = (commands: Record<string, string>) =>
  Object.entries(commands).flatMap(([name, command]) => ['--command', `${name}=${command}`]);

test('a run with no agent fans out, sends work back with the output, and says how to signal it', async () => {
  const { path, run } = project([
    { step_id: 'list', run: 'list', output: { type: 'array' } },
    {
      step_id: 'each',
      depends_on: ['list'],
      for_each: 'steps.list.output',
      steps: [
        { step_id: 'make', run: 'make' },
        { step_id: 'tests', kind: 'review', run: 'test', depends_on: ['make'] },
      ],
    },
    { step_id: 'ci', depends_on: ['each'], wait_for: 'green' },
    { step_id: 'ship', depends_on: ['ci'], run: 'ship' },
  ]);
  const { output, finished } = run(
    ...named({
      list: `echo listing; echo '["$(touch injected)"]'`,
      make: 'cp "$SOCIETY_STEP_FILE" made.json; grep -q "1 failing" made.json && touch fixed; echo made',
      test: '[ -e fixed ] || { echo 1 failing >&2; exit 1; }',
      ship: 'echo shipped',
    }),
  );
  await expect.poll(() => output.stderr, PATIENTLY).toMatch(/chain signal \S+ green/);
  const [, home = '', id = ''] = /society-node --home (\S+) chain signal (\S+) green/.exec(output.stderr) ?? [];
  const leader = await connect({ home });
  await leader.signalChain(id, 'green');
  await leader.close();
  expect(await finished).toMatchObject({ code: 0, stdout: expect.stringMatching(/shipped\s+$/) });
  expect(JSON.parse(readFileSync(path('made.json'), 'utf8'))).toMatchObject({ item: '$(touch injected)', attempt: 2 });
  expect(existsSync(path('injected'))).toBe(false);
});

test('a run refuses at once a plan that its flags cannot serve', async () => {
  const { path, run } = project([
    { step_id: 'g', steps: [{ step_id: 'a', run: 'test' }] },
    { step_id: 'b', description: 'd' },
  ]);
  const refusal = async (...flags: string[]) => (await run(...flags).finished).stderr;
  expect(await refusal('--exec', 'true', ...named({ tests: 'true' }))).toMatch(/Add --command test=CMD\..*"tests"/);
  expect(await refusal(...named({ test: 'true' }))).toMatch(/step "b", which has no "run". Add --exec/);
  expect(await refusal('--command', 'npm test')).toMatch(/Give a name and a command/);
  expect(existsSync(path('home/runs'))).toBe(false);
});
