import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { MissionFlags } from '../../src/cli/mission/flags.js';
import { missionSpec } from '../../src/cli/mission/spec.js';
import { formatDuration, parseDuration } from '../../src/duration.js';
import { formatDays, parseDays } from '../../src/input/calendar.js';
import { tempFolder } from '../support/daemon.js';

function fromFile(text: string, flags: Partial<MissionFlags> = {}) {
  const file = join(tempFolder(), 'mission.yaml');
  writeFileSync(file, text);
  return missionSpec(undefined, { gates: true, file, ...flags });
}

test('a duration has a unit on every number', () => {
  expect(['90s', '1h30m', '1.5 Hours', '1h 30min', '2d'].map(parseDuration)).toEqual([
    90_000, 5_400_000, 5_400_000, 5_400_000, 172_800_000,
  ]);
  expect(['', '6', '1h30', '-1h', '1,5h', '2 months'].map(parseDuration)).toEqual(Array(6).fill(undefined));
  expect(formatDuration(5_400_000)).toBe('1h30m');
});

test.each([
  ['mon-fri', [1, 2, 3, 4, 5], 'mon-fri'],
  ['Sat, Sunday', [0, 6], 'sat,sun'],
  ['fri – mon', [0, 1, 5, 6], 'mon,fri-sun'],
  ['1-7', [0, 1, 2, 3, 4, 5, 6], 'mon-sun'],
])('the days %s', (text, days, shown) => {
  expect(parseDays(text, 'days')).toEqual(days);
  expect(formatDays(days)).toBe(shown);
});

const FILE = `\ufeffgoal: Watch\r
name: 1.10\r
cadence: 1h30m\r
approvalGates: publish\r
policy: Advisory\r
budget: {maxSteps: "9"}\r
window: {days: mon-fri, hours: 8am-18:00, timeZone: Asia/Tokyo, endAt: 2099-01-01}\r
steps: [{step_id: a, description: Look, timeout_ms: 10m}]\r
`;

test('a file is read as people write it', async () => {
  expect(await fromFile(FILE)).toMatchObject({
    name: '1.10',
    policy: 'advisory',
    cadence: { intervalMs: 5_400_000 },
    approvalGates: ['publish'],
    window: {
      recurrence: { type: 'weekly', daysOfWeek: [1, 2, 3, 4, 5], startTime: '08:00', endTime: '18:00' },
      endAt: Date.parse('2099-01-01T00:00+09:00'),
    },
    steps: [{ timeout_ms: 600_000 }],
  });
});

test('a flag overrides its own part of the file, and no other', async () => {
  expect(
    await fromFile(FILE, { days: 'sat', maxCost: 2, cron: '0 9 * * *', timeZone: 'UTC', gates: false }),
  ).toMatchObject({
    cadence: { cron: '0 9 * * *', timeZone: 'UTC' },
    approvalGates: [],
    budget: { maxSteps: 9, maxCost: 2 },
    window: { recurrence: { daysOfWeek: [6], startTime: '08:00' }, timeZone: 'UTC' },
  });
});

test.each([
  ['policy: bold', /policy/],
  ['cadence: 6', /cadence.*unit/],
  ['cadence: 0s', /cadence/],
  ['cadence: {cron: "61 * * * *"}', /cadence\.cron/],
  ['window: {days: mon-fry}', /window\.days.*"fry"/],
  ['window: {hours: 08:00-25:00}', /window\.hours.*"25:00"/],
  ['window: {hours: 9-5}', /window\.hours/],
  ['window: {days: mon, timeZone: Mars/Olympus}', /window\.timeZone/],
  ['window: {endAt: 01/02/2099}', /window\.endAt/],
  ['max_cycles: 3', /max_cycles/],
  ['budget: {maxCost: }', /budget\.maxCost: has no value/],
])('%s is refused by name', async (line, fault) => {
  await expect(fromFile(`goal: g\n${line}`)).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringMatching(fault),
  });
});
