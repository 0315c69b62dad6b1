import { expect, test } from 'vitest';
import { MISSION_TABLES } from '../../src/rules/mission/records.js';
import { windowAt } from '../../src/rules/mission/window.js';
import { missionLab } from '../support/missions.js';

const daily = (startTime: string, endTime: string, timeZone = 'UTC') => ({
  recurrence: { type: 'daily' as const, startTime, endTime },
  timeZone,
});
const weekdays = {
  recurrence: { type: 'weekly', daysOfWeek: [1, 2, 3, 4, 5], startTime: '08:00', endTime: '18:00' },
  timeZone: 'UTC',
};
const refusal = (message: RegExp) => ({ code: 'invalid_input', message: expect.stringMatching(message) });

test('an abbreviation or a slip is refused wherever a zone is given, with the zone that is likely meant', async () => {
  const { a, world, create } = await missionLab({ a: {} });
  const id = await create({});
  for (const [timeZone, meant] of Object.entries({
    BST: 'Europe/London',
    ist: 'Asia/Kolkata or Europe/Dublin',
    EST: 'America/New_York',
    CST: 'America/Chicago or Asia/Shanghai',
    PDT: 'America/Los_Angeles',
    CET: 'Europe/Paris',
    AEST: 'Australia/Sydney',
    JST: 'Asia/Tokyo',
    'New York': 'America/New_York',
    'Europe/Lodnon': 'Europe/London',
    'SystemV/EST5': 'a zone such as',
    'GMT+2': 'a zone such as',
  })) {
    const window = daily('08:00', '18:00', timeZone);
    const fault = (field: string) => refusal(new RegExp(`^${field}\\.timeZone: .*; use ${meant}`));
    await expect(create({ cadence: { cron: '0 9 * * *', timeZone } })).rejects.toMatchObject(fault('cadence'));
    await expect(create({ window })).rejects.toMatchObject(fault('window'));
    await expect(world.run(a.client.setMissionTimeWindow(id, window))).rejects.toMatchObject(fault('window'));
  }
  await expect(create({ window: { ...weekdays, startAt: '2030-06-01T09:00[BST]' } })).rejects.toMatchObject(
    refusal(/^window\.startAt/),
  );
  for (const timeZone of ['UTC', 'GMT', 'europe/london', 'US/Pacific', 'Asia/Kolkata', 'Japan', 'Etc/GMT+5']) {
    await create({ window: daily('08:00', '18:00', timeZone) });
  }
});

test('a stored abbreviation is still read, and keeps its meaning', () => {
  const cadence = { cron: '0 9 * * *', timeZone: 'BST' };
  expect(MISSION_TABLES.header.shape.cadence.parse(cadence)).toEqual(cadence);
  const window = MISSION_TABLES.window.unwrap().parse(daily('08:00', '18:00', 'BST'));
  expect(windowAt(window, Date.UTC(2030, 0, 1)).changesAt).toBe(Date.parse('2030-01-01T08:00+06:00'));
});

test('a cron line that never falls inside the window is refused, and one that seldom does is taken', async () => {
  const { a, world, create } = await missionLab({ a: {} });
  const never = refusal(/never falls inside the window/);
  const withLine = (cron: string, window: object, timeZone = 'UTC') => create({ cadence: { cron, timeZone }, window });

  await expect(withLine('0 3 * * *', weekdays)).rejects.toMatchObject(never);
  await expect(withLine('0 18 * * *', weekdays)).rejects.toMatchObject(never);
  await expect(withLine('* * * * * sat', weekdays)).rejects.toMatchObject(never);
  await expect(withLine('0 3 29 2 *', weekdays)).rejects.toMatchObject(never);
  await expect(withLine('0 9 * * *', weekdays, 'Asia/Tokyo')).rejects.toMatchObject(never);
  await expect(withLine('0 9 1 7 *', { ...weekdays, endAt: '2026-06-01' })).rejects.toMatchObject(never);

  await withLine('0 8 * * *', weekdays);
  await withLine('0 9 29 2 *', weekdays);
  await withLine('0 1 * * *', daily('22:00', '02:00'));
  // Only in the weeks when New York has changed its clocks and London has not.
  await withLine('0 13 * * *', daily('09:00', '09:30', 'America/New_York'), 'Europe/London');

  const id = await create({ cadence: { cron: '0 3 * * *', timeZone: 'UTC' } });
  await expect(world.run(a.client.setMissionTimeWindow(id, daily('08:00', '18:00')))).rejects.toMatchObject(never);
  await world.run(a.client.setMissionTimeWindow(id, daily('02:00', '04:00')));
});
