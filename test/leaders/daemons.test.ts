import { expect, test } from 'vitest';
import { PATIENTLY, startDaemon } from '../support/daemon.js';
import { stepOf, task } from '../support/sim.js';

test('a mission on real daemons outlives kill -9 of its leader, and loses or doubles nothing', async () => {
  const leader = await startDaemon();
  const { invite } = await leader.client.getInvite();
  // The invite holds the leader's addresses alone, so the deputies must find each other.
  const [worker, other] = await Promise.all([startDaemon(['--room', invite]), startDaemon(['--room', invite])]);
  for (const { client } of [leader, worker, other]) await client.waitForPeers(2);
  const deputies = [worker.did, other.did];
  const { id } = await leader.client.createMission({
    goal: 'Survive',
    steps: [task('x'), task('y', ['x'])],
    cadence: { intervalMs: 1 },
    maxCycles: 2,
    deputies,
  });

  // The leader does this step itself, so that the artifact survives only if a deputy has stored it.
  const content = 'data '.repeat(1_000_000);
  await leader.client.getPendingSteps({ waitMs: PATIENTLY.timeout });
  const artifacts = [{ artifact_type: 'data', content }];
  expect(await leader.client.submitStep('x', { memo: 'before', artifacts })).toEqual({ state: 'accepted' });
  await leader.stop('SIGKILL');

  const runs: string[] = [];
  worker.client.work(({ cycle, step_id }) => {
    runs.push(`${cycle}${step_id}`);
    return 'after';
  });
  const mission = await other.client.waitForMission(id, { timeoutMs: PATIENTLY.timeout });
  expect(deputies).toContain(mission.leader);
  expect(mission.cycles).toMatchObject([
    { cycle: 1, status: 'completed' },
    { cycle: 2, status: 'completed' },
  ]);
  expect(runs).toEqual(['1y', '2x', '2y']);

  const { result } = stepOf(await other.client.getChain(`${id}.1`), 'x');
  expect(result?.memo).toBe('before');
  const kept = await other.client.getArtifact(result?.artifacts[0]?.cid ?? '');
  expect(kept.content === content, 'the artifact is whole').toBe(true);

  const returned = await startDaemon(worker.peerArgs, leader.home);
  for (const { client } of [worker, other, returned]) {
    await expect.poll(() => client.getMission(id), PATIENTLY).toEqual(mission);
    expect(await client.verify(id)).toEqual({ ok: true, problems: [] });
  }
}, 120_000);
