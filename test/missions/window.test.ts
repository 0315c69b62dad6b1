import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseInput } from '../../src/operations/parse.js';
import { type Window, windowAt, windowSchema } from '../../src/rules/mission/window.js';

const at = Date.parse;
const daily = (startTime: string, endTime: string, timeZone?: string): Window => ({
  recurrence: { type: 'daily', startTime, endTime },
  timeZone,
});
const weekly = (daysOfWeek: number[], startTime: string, endTime: string): Window => ({
  recurrence: { type: 'weekly', daysOfWeek, startTime, endTime },
});
const open = (until?: string) => ({ isOpen: true, changesAt: until && at(until) });
const shut = (until?: string) => ({ isOpen: false, changesAt: until && at(until) });

test('an overnight window belongs to the day on which it starts', () => {
  const fridays = weekly([5], '22:00', '02:00');
  expect(windowAt(fridays, at('2025-01-03T01:00Z'))).toEqual(shut('2025-01-03T22:00Z'));
  expect(windowAt(fridays, at('2025-01-03T12:00Z'))).toEqual(shut('2025-01-03T22:00Z'));
  expect(windowAt(fridays, at('2025-01-03T23:00Z'))).toEqual(open('2025-01-04T02:00Z'));
  expect(windowAt(fridays, at('2025-01-04T01:00Z'))).toEqual(open('2025-01-04T02:00Z'));
  expect(windowAt(fridays, at('2025-01-04T12:00Z'))).toEqual(shut('2025-01-10T22:00Z'));
});

test.each([0, 7])('day %i is Sunday', (day) => {
  expect(windowAt(weekly([day], '00:00', '24:00'), at('2025-01-05T12:00Z'))).toEqual(open('2025-01-06T00:00Z'));
});

test('back-to-back spans are one span', () => {
  expect(windowAt(weekly([1, 2, 3, 4, 5], '00:00', '24:00'), at('2025-01-06T12:00Z'))).toEqual(
    open('2025-01-11T00:00Z'),
  );
  expect(windowAt(daily('09:00', '09:00'), at('2025-01-06T12:00Z'))).toEqual(open());
});

test('a skipped time is reached at the jump, and a repeated one the first time round', () => {
  const zone = 'America/New_York';
  expect(windowAt(daily('02:30', '03:15', zone), at('2025-03-09T06:00Z'))).toEqual(shut('2025-03-09T07:00Z'));
  expect(windowAt(daily('02:30', '03:15', zone), at('2025-03-09T07:00Z'))).toEqual(open('2025-03-09T07:15Z'));
  expect(windowAt(daily('02:10', '02:50', zone), at('2025-03-09T06:00Z'))).toEqual(shut('2025-03-10T06:10Z'));
  expect(windowAt(daily('01:00', '01:30', zone), at('2025-11-02T05:10Z'))).toEqual(open('2025-11-02T05:30Z'));
  expect(windowAt(daily('01:00', '01:30', zone), at('2025-11-02T06:10Z'))).toEqual(shut('2025-11-03T06:00Z'));
});

test('startAt and endAt bound it, and text without an offset is read in its zone', () => {
  const window = windowSchema.parse({
    ...daily('08:00', '18:00', 'Europe/Paris'),
    startAt: '2025-06-02T10:00',
    endAt: '2025-06-03T12:00:00Z',
  });
  expect(windowAt(window, 0)).toEqual(shut('2025-06-02T08:00Z'));
  expect(windowAt(window, at('2025-06-03T07:00Z'))).toEqual(open('2025-06-03T12:00Z'));
  expect(windowAt(window, at('2025-06-03T12:00Z'))).toEqual(shut());
  expect(windowAt({ ...daily('08:00', '18:00'), startAt: 8.64e15 }, 0)).toEqual(shut());
  expect(windowSchema.parse(window)).toEqual(window);
});

test.each([
  [daily('08:00', '18:00', 'Mars/Olympus'), /^timeZone: "Mars\/Olympus" is unknown[^;]*;[^;]*$/],
  [daily('25:00', '18:00'), /^recurrence.startTime: must be a time/],
  [daily('24:00', '18:00'), /^recurrence.startTime/],
  [daily('08:00', '24:01'), /^recurrence.endTime/],
  [weekly([1, 8], '08:00', '18:00'), /^recurrence.daysOfWeek.1: is not a weekday/],
  [weekly([], '08:00', '18:00'), /^recurrence.daysOfWeek: must name/],
  [{ recurrence: { type: 'weekly', startTime: '08:00', endTime: '18:00' } }, /^recurrence.daysOfWeek: is required/],
  [{ ...daily('08:00', '18:00'), startAt: 2, endAt: 1 }, /^endAt: must be after startAt/],
  [{ ...daily('08:00', '18:00'), endAt: '2025-02-30' }, /^endAt: must be epoch/],
  [{ ...daily('08:00', '18:00'), timezone: 'UTC' }, /unknown field "timezone"/],
])('%j is refused', (window, message) => {
  expect(() => parseInput(windowSchema, window)).toThrow(message);
});

test('it stays as it is until changesAt, and changes exactly then', () => {
  const time = fc.tuple(fc.nat(23), fc.constantFrom('00', '30')).map((parts) => parts.join(':'));
  const changes = ['2025-03-09', '2025-11-02', '2025-03-30', '2025-10-26', '2025-04-06', '2025-09-07', '2011-12-30'];
  const zones = ['America/New_York', 'Europe/London', 'Australia/Lord_Howe', 'America/Santiago', 'Pacific/Apia'];
  const windows = fc.record({
    recurrence: fc.record({
      type: fc.constant('weekly'),
      daysOfWeek: fc.array(fc.nat(7), { minLength: 1 }),
      startTime: time,
      endTime: time,
    }),
    timeZone: fc.constantFrom(...zones),
  });
  fc.assert(
    fc.property(windows, fc.constantFrom(...changes), fc.integer({ min: -2e8, max: 2e8 }), (given, day, offset) => {
      const window = windowSchema.parse(given);
      const now = at(day) + offset;
      const state = windowAt(window, now);
      if (state.changesAt === undefined) return void expect(state.isOpen).toBe(true);
      expect(state.changesAt).toBeGreaterThan(now);
      expect(windowAt(window, Math.floor((now + state.changesAt) / 2))).toEqual(state);
      expect(windowAt(window, state.changesAt - 1)).toEqual(state);
      expect(windowAt(window, state.changesAt).isOpen).toBe(!state.isOpen);
    }),
    { numRuns: 100 },
  );
});
