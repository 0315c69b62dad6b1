import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { cli, PATIENTLY, startCli, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon(['--name', 'ada']);
});

async function succeed(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await cli(daemon.home, ...args);
  expect(code, stderr).toBe(0);
  return stdout;
}

const steps = [{ step_id: 'look', description: 'Look' }];

test('a mission is followed, worked by hand, stopped at its budget and carried on from', async () => {
  const file = join(tempFolder(), 'plan.json');
  writeFileSync(file, JSON.stringify({ steps }));
  const flags = ['--name', 'watch', '--steps', file, '--cadence', '6h', '--max-steps', '1', '--wait'];
  const waiter = startCli(daemon.home, ['mission', 'create', 'Watch\x1b[2J', ...flags]);
  await daemon.client.getPendingSteps({ waitMs: PATIENTLY.timeout });
  await succeed(
    'step',
    'submit',
    'look',
    '--chain',
    'watch.1',
    '--card',
    'Owls\x07 hunt',
    '--frontier',
    'Bats\x1b',
    '--cost',
    '0.5',
  );

  const request = await vi.waitUntil(async () => (await daemon.client.listApprovals())[0], PATIENTLY);
  expect(await succeed('approvals')).toMatch(/exceed_budget +mission_\w{8} /);
  await succeed('deny', request.id.slice(0, 14), '--reason', 'enough');
  const { code, stdout, stderr } = await waiter.finished;
  expect([code, stderr]).toEqual([0, expect.stringContaining('Cycle 1 completed.')]);
  expect(stdout).toMatch(
    /^Watch\\u001b\[2J\n.*completed.*enough[\s\S]*every 6h[\s\S]*1 step, \$0\.50[\s\S]*- Bats\\u001b/,
  );
  expect(await succeed('cards', 'search', 'owls', '--mission', 'watch')).toMatch(/ada +Owls\\u0007 hunt/);

  const next = JSON.parse(await succeed('mission', 'create', 'Go on', '--from', 'watch:1', '--json'));
  expect(next).toMatchObject({ frontier: ['Bats\x1b'], from: request.mission_id });
});

test('a window is changed a part at a time, and clearing it leaves a pause in place', async () => {
  const { id } = await daemon.client.createMission({ goal: 'g', name: 'nights', steps });
  await succeed(
    'mission',
    'window',
    'nights',
    '--days',
    'fri-sun',
    '--hours',
    '22:00-06:00',
    '--time-zone',
    'Asia/Tokyo',
  );
  expect(await succeed('mission', 'window', id.slice(8, 14), '--days', 'tue')).toContain(
    'tue 22:00-06:00 (Asia/Tokyo)',
  );
  await succeed('mission', 'pause', 'nights');
  expect(await succeed('mission', 'window', 'nights', '--clear')).toMatch(/at any time.*\n.*paused/);
  expect(await cli(daemon.home, 'mission', 'window', 'nights', '--hours', '08:00-25:00')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('hours'),
  });
});

test('cards are added, linked and retracted by the start of their IDs', async () => {
  const first = (await succeed('cards', 'add', 'It is slow', '--tag', 'ci,perf', '--confidence', '0.8')).slice(5, 13);
  const second = (await daemon.client.addCard({ content: 'It is fast' })).id.slice(0, 13);
  expect(await succeed('cards', 'link', first, 'contradicts', second)).toMatch(
    /contested[\s\S]*0\.8\n[\s\S]*ci, perf[\s\S]*this contradicts/,
  );
  expect(await succeed('cards', 'retract', second, '--reason', 'wrong build')).toMatch(/retracted[\s\S]*wrong build/);
});

test('a mission is handed over by name, status says who leads it, and a single deputy is refused', async () => {
  const { invite } = await daemon.client.getInvite();
  const server = await startDaemon(['--name', 'server', '--room', invite]);
  await daemon.client.waitForPeers(1);
  const refused = await cli(daemon.home, 'mission', 'create', 'Carry on', '--deputy', server.client.did);
  expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('single deputy')]);

  await succeed('mission', 'create', 'Carry on', '--name', 'nightly');
  expect(await succeed('handover', 'nightly', 'server')).toContain(`is now led by ${server.client.did}`);
  expect((await cli(server.home, 'status')).stdout).toMatch(/mission_\w{8} is led by this node/);
});
