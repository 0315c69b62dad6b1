import { once } from 'node:events';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { cli, PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { task } from '../support/sim.js';

let daemon: TestDaemon;
beforeAll(async () => {
  daemon = await startDaemon();
});

test("what a connect() worker's attempts report after they time out stops the mission, and a renewal is shown", async () => {
  const { client, home } = daemon;
  const worker = client.work(async (_, { signal }) => {
    await once(signal, 'abort');
    return { status: 'failed', cost: 1 };
  });
  onTestFinished(() => worker.stop());
  const steps = [task('t', [], { timeout_ms: 300, max_retries: 20, retry_delay_ms: 1 })];
  const { id } = await client.createMission({ goal: 'g', steps, budget: { maxCost: 3 } });
  const request = await vi.waitUntil(async () => (await client.listApprovals())[0], PATIENTLY);
  expect((await client.getMission(id)).spent).toMatchObject({ steps: 3, cost: 3 });

  await worker.stop();
  await client.approve(request.id);
  expect((await cli(home, 'mission', 'show', id)).stdout).toMatch(
    /Budget +1,000 steps, 997 left\n +\$6\.00, \$3\.00 left/,
  );
  await client.completeMission(id);
  expect(await client.verify(id)).toEqual({ ok: true, problems: [] });
});

test('a connect() worker with one slot does other steps while one waits for approval', async () => {
  const { client } = daemon;
  const done: string[] = [];
  const worker = client.work(async ({ step_id }, { requestApproval }) => {
    if (step_id === 'ask') await requestApproval('send');
    return String(done.push(step_id));
  });
  onTestFinished(() => worker.stop());
  const { chain_id } = await client.summon({ goal: 'g', steps: [task('ask'), task('other')] });
  await expect.poll(() => done, PATIENTLY).toEqual(['other']);
  await client.approve((await client.listApprovals())[0].id);
  expect((await client.waitForChain(chain_id)).status).toBe('completed');
});
