import { expect, test } from 'vitest';
import { MINUTE, missionLab } from '../support/missions.js';
import { agreeable, task } from '../support/sim.js';

test('a mission goes to a server with its running cycle and its artifacts, and the laptop can be shut at once', async () => {
  const { laptop, server, worker, run, create, once, over, get } = await missionLab({
    laptop: {},
    server: {},
    worker: {},
  });
  const content = 'data '.repeat(100_000);
  const runs: string[] = [];
  worker.client.work(async ({ cycle, step_id }) => {
    runs.push(`${cycle}${step_id}`);
    await worker.delay(20_000);
    return { artifacts: [{ artifact_type: 'data', content }] };
  });
  const id = await create({ steps: [task('x'), task('y', ['x'])], maxCycles: 2 });
  await once(id, ({ spent }) => spent.steps === 2);
  expect(await run(laptop.client.handOver(id, server.did))).toMatchObject({ id, leader: server.did, majority: true });
  laptop.crash();
  await server.restart();

  expect(await over(id, server)).toMatchObject({ status: 'completed', leader: server.did });
  expect(runs).toEqual(['1x', '1y', '2x', '2y']);
  worker.crash();
  const [{ cid }] = (await get(`${id}.1`, server)).steps[0].result.artifacts;
  expect((await run(server.client.getArtifact(cid))).content).toBe(content);
  await laptop.restart();
  expect((await over(id, laptop)).leader).toBe(server.did);
  expect(await run(laptop.client.auditLog(id))).toContainEqual(
    expect.objectContaining({ type: 'handover', by: laptop.did }),
  );
});

test('a busy chain can be handed back and forth, and each step still runs once', async () => {
  const { a, b, c, run, world, summon, ended } = await missionLab({ a: {}, b: {}, c: {} });
  let runs = 0;
  c.client.work(() => c.delay(40).then(() => String(++runs)), { concurrency: 4 });
  const id = await summon(Array.from({ length: 100 }, (_, n) => task(`s${n}`)));
  for (const [from, to] of [
    [a, b],
    [b, a],
    [a, c],
    [c, b],
  ]) {
    await world.advance(100);
    await run(from.client.handOver(id, to.did));
  }
  expect(await ended(id)).toMatchObject({ status: 'completed', leader: b.did });
  expect(runs).toBe(100);
});

test('a handover is refused to one who is absent or unwilling, and from one who does not lead', async () => {
  const { a, b, c, run, world, summon, get } = await missionLab({ a: {}, b: { trust: [] }, c: {} });
  const id = await summon([task('t')]);
  await expect(run(a.client.handOver(id, b.did))).rejects.toMatchObject({
    code: 'not_authorized',
    message: expect.stringContaining('trust'),
  });
  await expect(run(c.client.handOver(id, c.did))).rejects.toMatchObject({ code: 'not_authorized' });
  await expect(run(a.client.handOver(id, world.machine('absent').did))).rejects.toMatchObject({ code: 'unavailable' });
  await expect(run(a.client.handOver(`${id}.1`, c.did))).rejects.toMatchObject({ code: 'invalid_input' });
  expect((await get(id)).leader).toBe(a.did);
});

test("a successor admits only the agents whom the chain's creator trusted", async () => {
  const { a, b, c, run, world, summon, get, ended } = await missionLab({ a: {}, b: {}, c: {} });
  await a.restart({ trust: [b.did] });
  await run(a.client.waitForPeers(2));
  const id = await summon([task('t')]);
  await run(a.client.handOver(id, b.did));
  c.client.work(agreeable);
  await world.advance(MINUTE);
  expect((await get(id)).steps[0]).toMatchObject({ attempts: 0, waiting: { reason: 'no_eligible_agent' } });
  a.client.work(agreeable);
  expect((await ended(id)).steps[0].assigned_to).toBe(a.did);
});
