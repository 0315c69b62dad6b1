import { expect, test } from 'vitest';
import { missionLab } from '../support/missions.js';
import { agreeable, task } from '../support/sim.js';

test('status and doctor list the work that cannot move, and not what merely waits its turn', async () => {
  const { a, b, run, summon, create, world } = await missionLab({ a: {}, b: {} });
  a.client.work((step, context) => (step.step_id === 'slow' ? a.delay(60_000).then(String) : agreeable(step, context)));
  const needsGpu = { requirements: { capabilities: ['gpu'] } };
  const unable = await summon([task('x', [], needsGpu), task('y', [], needsGpu), task('z', ['x'])]);
  const gated = await summon([task('ship', [], { action: 'deploy' })]);
  const [paused] = [await create({}), await create({ cadence: { intervalMs: 3_600_000 } })];
  await world.advance(1_000);
  await run(a.client.pauseMission(paused));
  await summon([task('slow'), task('behind')]);
  await world.advance(1_000);

  const { stuck } = await run(b.client.getStatus());
  expect(stuck).toMatchObject([
    { id: unable, step_id: 'x', steps: 2, reason: 'no_eligible_agent' },
    { id: gated, step_id: 'ship', reason: 'approval', detail: expect.stringContaining('society-node approve') },
    { id: paused, reason: 'paused' },
  ]);
  const { ok, findings } = await run(b.client.diagnose());
  expect(ok).toBe(true);
  expect(findings.filter(({ code }) => code === 'stuck').map(({ message }) => message)).toEqual(
    stuck.map(({ detail }) => expect.stringContaining(detail)),
  );

  await a.stop();
  await world.advance(1_000);
  const reasons = (await run(b.client.getStatus())).stuck.map(({ reason }) => reason);
  expect(reasons).toEqual(Array(5).fill('leader_offline'));
});
