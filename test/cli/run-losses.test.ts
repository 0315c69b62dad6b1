import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isRunning, PATIENTLY, startCli, tempFolder } from '../support/daemon.js';

const AGENT = `touch started; while [ -e hold ]; do sleep 0.1; done; echo '{"decision": "approve", "feedback": "ok"}'`;

/** Two agents, a step and its review: neither agent can finish alone. */
async function startRun() {
  const folder = tempFolder();
  const [home, work] = [tempFolder(), (name: string) => join(folder, name)];
  const steps = [
    { step_id: 'a', description: 'd' },
    { step_id: 'check', description: 'd', kind: 'review', depends_on: ['a'] },
  ];
  writeFileSync(work('plan.json'), JSON.stringify({ goal: 'g', steps }));
  writeFileSync(work('hold'), '');
  const agent = `if grep -q '"kind":"review"' "$SOCIETY_STEP_FILE"; then ${AGENT}; else (${AGENT}) > /dev/null; echo work; fi`;
  const run = startCli(home, ['run', work('plan.json'), '--cwd', folder, '--agents', '2', '--exec', agent]);
  await expect.poll(() => existsSync(work('started')), PATIENTLY).toBe(true);
  const homes = join(home, 'runs', readdirSync(join(home, 'runs'))[0] ?? '');
  const pidOf = (name: string): number => JSON.parse(readFileSync(join(homes, name, 'api.json'), 'utf8')).pid;
  return { ...run, pidOf, letGo: () => rmSync(work('hold')) };
}

test('a run that loses a daemon that does not lead starts it again, and finishes', async () => {
  const { finished, pidOf, letGo } = await startRun();
  process.kill(pidOf('agent-2'), 'SIGKILL');
  letGo();
  expect(await finished).toEqual({ code: 0, stdout: 'work\n', stderr: expect.stringContaining('agent-2 has stopped') });
});

test('a run that loses its leader says so, and leaves nothing running', async () => {
  const { finished, pidOf } = await startRun();
  const other = pidOf('agent-2');
  process.kill(pidOf('agent-1'), 'SIGKILL');
  expect(await finished).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: agent-1, which leads, has stopped.*SIGKILL.*--resume/),
  });
  expect(isRunning(other)).toBe(false);
});
