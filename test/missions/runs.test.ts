import { expect, test } from 'vitest';
import { MAX_WAITING_RUNS } from '../../src/rules/mission/runs.js';
import { latch } from '../plans/support.js';
import { HOUR, missionLab } from '../support/missions.js';
import { agreeable } from '../support/sim.js';

const MANUAL = { cadence: 'manual', params: { n: { type: 'integer' }, tag: { type: 'string', default: 'x' } } };

test('a manual mission runs one cycle for each key, in order and with its own values', async () => {
  const { a, b, c, run, create, mission, ended, world } = await missionLab({ a: {}, b: {}, c: {} });
  const [given, first] = [[], latch()];
  b.client.work((step) => void given.push(step.params) ?? first.promise.then(() => 'done'));
  const id = await create({ ...MANUAL, approvers: [b.did] });
  await world.advance(5_000);
  expect(await mission(id)).toMatchObject({ cycles: [], waiting: { detail: expect.stringContaining('mission run') } });
  await expect(run(a.client.runMission(id))).rejects.toThrow('params.n: is required');
  await expect(run(a.client.runMission(id, { args: { n: 'one' } }))).rejects.toThrow(/^params\.n/);
  await expect(run(c.client.runMission(id, { args: { n: 1 } }))).rejects.toMatchObject({ code: 'not_authorized' });

  const ask = (host, n, more = {}) => host.client.runMission(id, { args: { n, ...more }, key: `k${n}` });
  const racing = await run(Promise.all([ask(a, 1), ask(a, 1), ask(b, 1)]));
  expect(racing.map(({ cycle }) => cycle)).toEqual([1, 1, 1]);
  const long = 'y'.repeat(10_000);
  const second = await run(ask(b, 2, { tag: long }));
  expect(second).toMatchObject({ cycle: 2, repeated: false, waiting: { reason: 'cycle' } });
  await run(a.client.pauseMission(id));
  expect(await run(ask(a, 3))).toMatchObject({ cycle: 3, waiting: { reason: 'paused' } });
  expect((await mission(id)).waitingRuns.map(({ key }) => key)).toEqual(['k2', 'k3']);

  first.resolve();
  await a.restart();
  await run(a.client.resumeMission(id));
  await ended(`${id}.3`);
  expect(given).toEqual([
    { n: 1, tag: 'x' },
    { n: 2, tag: long },
    { n: 3, tag: 'x' },
  ]);
  expect((await run(a.client.prune({ olderThanMs: 0 }))).compacted).toMatchObject([{ id }]);
  await a.restart();
  expect(await run(ask(a, 1))).toMatchObject({ cycle: 1, repeated: true });
  await run(a.client.waitForChain((await run(ask(a, 4))).chain_id));
  expect((await mission(id)).cycles.map(({ key }) => key)).toEqual(['k1', 'k2', 'k3', 'k4']);
  expect(await run(a.client.verify(id))).toMatchObject({ ok: true });
});

test('a run leaves the cadence as it is, and is queued while the leader is away', async () => {
  const { a, b, run, create, once, world } = await missionLab({ a: {}, b: {} });
  b.client.work(agreeable);
  const id = await create({ cadence: { intervalMs: HOUR }, approvers: [b.did], maxCycles: 3 });
  const { nextCycleAt } = await once(id, ({ cycles }) => cycles[0]?.status === 'completed');
  await a.stop();
  await world.advance(20_000);
  expect(await run(b.client.runMission(id, { key: 'k' }))).toEqual({ state: 'queued', key: 'k', repeated: false });
  await a.restart();
  expect(await once(id, ({ cycles }) => cycles[1]?.status === 'completed')).toMatchObject({ nextCycleAt });
  await run(a.client.runMission(id));
  await expect(run(a.client.runMission(id))).rejects.toMatchObject({ code: 'invalid_state' });
});

test('waiting runs are bounded, and a wait for one ends if the mission does', async () => {
  const { a, run, create, over } = await missionLab({ a: {} });
  const id = await create({ cadence: 'manual' });
  await run(a.client.pauseMission(id));
  await run(Promise.all(Array.from({ length: MAX_WAITING_RUNS }, () => a.client.runMission(id))));
  await expect(run(a.client.runMission(id))).rejects.toMatchObject({ code: 'unavailable' });
  const waiting = a.client.waitForChain(`${id}.1`).catch((error) => error.message);
  await run(a.client.completeMission(id));
  expect(await run(waiting)).toContain('never started');
  await over(id);
});

test('a timed mission needs a value for every parameter', async () => {
  const { create } = await missionLab({ a: {} });
  await expect(create({ params: MANUAL.params })).rejects.toThrow('params.n: is required, since this cadence');
  await expect(create({ ...MANUAL, args: { m: 1 } })).rejects.toThrow('params.m: is not a parameter');
  await expect(create({ cadence: 'manul' })).rejects.toThrow('"manual"');
});
