import { expect, test } from 'vitest';
import { createNode } from '../../src/index.js';
import { DAY, HOUR, MINUTE, missionLab, startsOf } from '../support/missions.js';
import { agreeable, task } from '../support/sim.js';

const officeHours = {
  recurrence: { type: 'weekly', daysOfWeek: [1, 2, 3, 4, 5], startTime: '08:00', endTime: '18:00' },
  timeZone: 'UTC',
};

test('over 30 days, a six-hour cadence in office hours starts at 08:00 and 14:00 on each weekday, and at no other time', async () => {
  const { a, world, create, mission, run, over } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const id = await create({
    cadence: { intervalMs: 6 * HOUR },
    window: { ...officeHours, timeZone: 'America/New_York' },
  });
  await world.advance(30 * DAY);

  // New York is five hours behind UTC in January.
  const weekdays = Array.from({ length: 30 }, (_, n) => new Date(Date.UTC(2026, 0, n + 1))).filter(
    (day) => day.getUTCDay() % 6 !== 0,
  );
  const expected = weekdays.flatMap((day) =>
    ['13:00', '19:00'].map((time) => `${day.toISOString().slice(5, 11)}${time}`),
  );
  const after = await mission(id);
  expect(startsOf(after)).toEqual(expected);
  expect(after).toMatchObject({
    status: 'paused',
    waiting: { reason: 'window' },
    nextCycleAt: Date.parse('2026-02-02T13:00Z'),
  });
  await run(a.client.completeMission(id));
  await over(id);
});

test('at closing, the running step finishes and no other is granted until opening', async () => {
  const { a, create, get, advanceTo, over, mission } = await missionLab({ a: {} });
  await advanceTo('2026-01-02T17:50Z');
  a.client.work(() => a.delay(20 * MINUTE).then(() => 'done'));
  const id = await create({ steps: [task('x'), task('y', ['x'])], window: officeHours, maxCycles: 1 });
  await advanceTo('2026-01-05T07:59Z');
  expect((await get(`${id}.1`)).steps).toMatchObject([
    { status: 'completed' },
    { attempts: 0, waiting: { reason: 'paused' } },
  ]);
  expect((await mission(id)).status).toBe('paused');
  expect(new Date((await over(id)).endedAt).toISOString()).toMatch(/^2026-01-05T08:20/);
});

test('a window never undoes a manual pause, nor a resume a shut window', async () => {
  const { a, run, create, advanceTo, mission } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const id = await create({ window: officeHours, cadence: { intervalMs: HOUR } });
  await run(a.client.pauseMission(id));
  await advanceTo('2026-01-01T20:00Z');
  expect((await mission(id)).cycles).toEqual([]);
  expect(await run(a.client.resumeMission(id))).toMatchObject({
    status: 'paused',
    cycles: [],
    waiting: { reason: 'window' },
  });
  expect(await run(a.client.setMissionTimeWindow(id, null))).toMatchObject({
    status: 'running',
    cycles: [{ cycle: 1 }],
  });
});

test('a window of 22:00 to 02:00 on Fridays runs into Saturday, and the mission completes at its endAt', async () => {
  const { a, create, advanceTo, over } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const recurrence = { type: 'weekly', daysOfWeek: [5], startTime: '22:00', endTime: '02:00' };
  const id = await create({
    cadence: { intervalMs: HOUR },
    window: { recurrence, timeZone: 'UTC', endAt: '2026-01-05T00:00Z' },
  });
  await advanceTo('2026-01-06T00:00Z');
  const mission = await over(id);
  expect(startsOf(mission)).toEqual(['01-02T22:00', '01-02T23:00', '01-03T00:00', '01-03T01:00']);
  expect(mission.reason).toBe('its time window has ended');
});

test.each([
  [
    'stopped',
    async (host, world) => [
      await host.stop(),
      await world.advance(DAY),
      await host.restart(),
      host.client.work(agreeable),
    ],
  ],
  ['asleep', (host) => host.sleep(DAY)],
])('an every-minute mission that was %s for a day runs one cycle on its return, not 1,440', async (_, absence) => {
  const { a, world, create, once, mission } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const id = await create({});
  await once(id, ({ waiting, cycles }) => cycles.length === 1 && waiting?.reason === 'cadence');
  await absence(a, world);
  await world.advance(30_000);
  const { cycles, nextCycleAt } = await mission(id);
  expect(cycles).toMatchObject([{ status: 'completed' }, { status: 'completed' }]);
  expect(nextCycleAt).toBe(cycles[1].startedAt + MINUTE);
});

test('a daily cron line fires once on the day that the clocks skip its time', async () => {
  const { a, world, create, mission } = await missionLab({ a: {} });
  a.jumpClock(Date.parse('2026-03-28T00:00Z') - Date.parse('2026-01-01T00:00Z'));
  a.client.work(agreeable);
  const id = await create({ cadence: { cron: '30 2 * * *', timeZone: 'Europe/Berlin' } });
  await world.advance(3 * DAY);
  expect(startsOf(await mission(id))).toEqual(['03-28T01:30', expect.stringMatching(/^03-29T01:/), '03-30T00:30']);
});

test('a cadence above 2³¹ ms does not fire early', async () => {
  const { a, world, create, mission } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const id = await create({ cadence: { intervalMs: 2 ** 31 + HOUR } });
  await world.advance(2 ** 31);
  expect((await mission(id)).cycles).toHaveLength(1);
  await world.advance(2 * HOUR);
  expect((await mission(id)).cycles).toHaveLength(2);
});

test.each([{ intervalMs: MINUTE }, { cron: '* * * * *' }])(
  'a clock that is put back does not stall %j',
  async (cadence) => {
    const { a, world, create, once, mission } = await missionLab({ a: {} });
    a.client.work(agreeable);
    const id = await create({ cadence });
    await once(id, ({ waiting, cycles }) => cycles.length === 1 && waiting?.reason === 'cadence');
    a.jumpClock(-DAY);
    await world.advance(1.5 * MINUTE);
    expect((await mission(id)).cycles).toHaveLength(2);
  },
);

test("a real node takes a gated mission and a window, and stores the caller's zone", async () => {
  const client = await createNode();
  const approvalGates = ['publish', 'delete_data'];
  const mission = await client.createMission({
    goal: 'Watch the harbour tides',
    policy: 'semiautonomous',
    approvalGates,
    cadence: { intervalMs: 2 * HOUR },
  });
  const recurrence = { type: 'weekly', daysOfWeek: [2, 4], startTime: '09:30', endTime: '12:00' } as const;
  await client.setMissionTimeWindow(mission.id, { recurrence });
  const stored = await client.getMission(mission.id).finally(() => client.close());
  expect(stored).toMatchObject({
    approvalGates,
    window: { recurrence, timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone },
  });
});

test('a step that only waits for approval does not keep a mission going past its endAt', async () => {
  const { a, create, over } = await missionLab({ a: {} });
  a.client.work((_, { requestApproval }) => requestApproval('send').then(() => 'sent'));
  const window = { recurrence: { type: 'daily', startTime: '00:00', endTime: '24:00' }, endAt: '2026-01-01T00:10Z' };
  expect((await over(await create({ window }))).cycles).toMatchObject([{ status: 'cancelled' }]);
});
