import { expect, test } from 'vitest';
import { DAY, HOUR, MINUTE, missionLab } from '../support/missions.js';
import { agreeable, lab, task } from '../support/sim.js';

const window = { recurrence: { type: 'daily', startTime: '00:00', endTime: '24:00' }, endAt: '2026-01-02T00:00Z' };

async function running() {
  const room = await missionLab({ a: {} });
  room.a.client.work(agreeable);
  const id = await room.create({ cadence: { intervalMs: HOUR }, window });
  await room.world.advance(10 * MINUTE);
  return { ...room, id };
}

test.each([
  ['while it runs', async () => {}],
  ['as its leader starts', (host) => host.restart()],
])('a mission outlives a clock that is past its endAt for a moment, %s', async (_when, meanwhile) => {
  const { a, world, mission, id } = await running();
  a.jumpClock(365 * DAY);
  await meanwhile(a);
  await world.advance(MINUTE);
  expect(await mission(id)).toMatchObject({ waiting: { reason: 'window' }, cycles: [{ status: 'completed' }] });

  a.jumpClock(-365 * DAY);
  a.client.work(agreeable);
  await world.advance(HOUR);
  expect(await mission(id)).toMatchObject({ status: 'running', cycles: [{}, { status: 'completed' }] });
});

test('jumps that come and go never add up to an ending', async () => {
  const { a, world, mission, id } = await running();
  for (const byMs of [DAY, -DAY, DAY, -DAY, DAY, -DAY]) {
    a.jumpClock(byMs);
    await world.advance(1.5 * MINUTE);
  }
  expect((await mission(id)).status).toBe('running');
});

test('a mission ends once the clock has stayed past its endAt', async () => {
  const { a, world, mission, id } = await running();
  a.jumpClock(DAY);
  await world.advance(2.5 * MINUTE);
  expect(await mission(id)).toMatchObject({ status: 'completed', reason: 'its time window has ended' });
});

test('with a steady clock it ends on time, even just after a start', async () => {
  const { a, world, create, mission } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const id = await create({ window: { ...window, endAt: '2026-01-01T00:00:30Z' } });
  await world.advance(31_000);
  expect((await mission(id)).status).toBe('completed');
});

test.each([2 * DAY, -2 * DAY])(
  'a clock that is out by %d ms for a moment does not lift the daily limit',
  async (byMs) => {
    const { a, world, summon, get } = await lab({ a: { maxStepsPerDay: 1 } });
    a.client.work(agreeable);
    const id = await summon([task('one'), task('two')]);
    for (const jumpMs of [0, byMs, -byMs]) {
      a.jumpClock(jumpMs);
      await world.advance(MINUTE);
    }
    await world.advance(HOUR);
    expect((await get(id)).steps.map(({ status }) => status)).toEqual(['completed', 'pending']);
  },
);
