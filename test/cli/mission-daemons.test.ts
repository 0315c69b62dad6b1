/** A mission on three real daemons, one of which is really killed. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import type { HeldStep } from '../../src/operations/shapes.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';

/** Notes each step that it is given. `index` waits for a file of its cycle, and `survey` reports findings. */
const AGENT = `
step=$(cat "$SOCIETY_STEP_FILE"); printf '%s\\n' "$step" >> ran
prompt=$(cat); cycle=$(echo "$prompt" | sed -n 's/^This is cycle \\([0-9]*\\).*/\\1/p')
case $prompt in
  *'Your step: "survey"'*) echo '{"memo":"survey '$cycle'","cards":["fact '$cycle'"],"frontier":["lead '$cycle'"],"cost":0.25}';;
  *'Your step: "index"'*) until [ -e go$cycle ]; do sleep 0.05; done; echo indexed;;
  *) echo done;;
esac`;

const STEPS = [
  { step_id: 'survey', description: 'Look for facts' },
  { step_id: 'publish', description: 'Post the facts', depends_on: ['survey'], action: 'publish' },
  { step_id: 'index', description: 'Index the facts', depends_on: ['survey'] },
];

test('three cycles build on each other, wait for an approver elsewhere, and outlive kill -9 of the leader', async () => {
  const cwd = tempFolder();
  const ran = (): HeldStep[] =>
    readFileSync(join(cwd, 'ran'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const runsOf = (cycle: number) =>
    ran()
      .filter((step) => step.cycle === cycle)
      .map(({ step_id }) => step_id)
      .sort();
  const letIndexFinish = (cycle: number) => writeFileSync(join(cwd, `go${cycle}`), '');

  const leader = await startDaemon();
  const { invite } = await leader.client.getInvite();
  const [worker, approver] = await Promise.all([
    startDaemon(['--room', invite, '--exec', AGENT, '--cwd', cwd, '--concurrency', '2']),
    startDaemon(['--room', invite]),
  ]);
  const openRequest = (cycle: number) =>
    vi.waitUntil(
      async () => (await approver.client.listApprovals()).find(({ chain_id }) => chain_id === `${id}.${cycle}`),
      PATIENTLY,
    );

  writeFileSync(
    join(cwd, 'mission.json'),
    JSON.stringify({ goal: 'Gather facts', cadence: '0.1s', maxCycles: 3, steps: STEPS }),
  );
  const created = await cli(
    leader.home,
    'mission',
    'create',
    '--file',
    join(cwd, 'mission.json'),
    '--gate',
    'publish',
    '--approver',
    approver.did,
  );
  expect(created.code, created.stderr).toBe(0);
  const id = created.stdout.trim();

  letIndexFinish(1);
  const request = await openRequest(1);
  await expect
    .poll(async () => (await approver.client.getChain(`${id}.1`)).steps, PATIENTLY)
    .toMatchObject([
      { status: 'completed' },
      { status: 'pending', waiting: { reason: 'approval' } },
      { status: 'completed' },
    ]);
  const prefix = request.id.slice(9, 15);
  const [shown, refused] = await Promise.all([
    cli(approver.home, 'approvals', prefix),
    cli(leader.home, 'approve', prefix),
  ]);
  expect(shown.stdout).toMatch(/asks to publish[\s\S]*│ survey 1\n.*fact 1/);
  expect(refused).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('not an approver of that') });
  expect(runsOf(1)).toEqual(['index', 'survey']);
  expect(await cli(approver.home, 'approve', prefix)).toMatchObject({ code: 0, stdout: 'Approved.\n' });

  // The leader dies with one step done, one running and one at its gate. The running one ends while it is away.
  const second = await openRequest(2);
  await expect.poll(() => runsOf(2), PATIENTLY).toEqual(['index', 'survey']);
  await leader.stop('SIGKILL');
  letIndexFinish(2);
  letIndexFinish(3);
  const restarted = await startDaemon([...worker.peerArgs, ...approver.peerArgs], leader.home);
  await approver.client.approve(second.id);
  await approver.client.approve((await openRequest(3)).id);

  expect(await approver.client.waitForMission(id)).toMatchObject({
    status: 'completed',
    cycles: [1, 2, 3].map((cycle) => ({ cycle, status: 'completed' })),
    knowledgeCards: 3,
    spent: { steps: 9, cost: 0.75 },
  });
  expect([1, 2, 3].map(runsOf)).toEqual(Array(3).fill(['index', 'publish', 'survey']));
  for (const step of ran().filter(({ cycle }) => cycle === 2)) {
    expect(step.checkpoint).toMatchObject({ cycle: 1, frontier: ['lead 1'], knowledgeCards: 1 });
    expect(step.cards?.map(({ content }) => content)).toContain('fact 1');
  }
  expect((await restarted.client.listCheckpoints(id)).map(({ frontier }) => frontier)).toEqual([
    ['lead 1'],
    ['lead 2'],
    ['lead 3'],
  ]);

  const [cycle, exported] = await Promise.all([
    cli(approver.home, 'verify', `${id.slice(0, 14)}.2`),
    cli(approver.home, 'mission', 'export', id),
  ]);
  expect(cycle).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Verified/) });
  writeFileSync(join(cwd, 'history.json'), exported.stdout);
  expect(await cli(cwd, 'verify', join(cwd, 'history.json'))).toMatchObject({ code: 0 });
});
