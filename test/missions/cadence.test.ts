import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseInput } from '../../src/operations/parse.js';
import { type Cadence, cadenceSchema, firstDue, nextDue } from '../../src/rules/mission/cadence.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const CLOCK_CHANGES = [
  ['America/New_York', '2025-03-09T07:00Z'],
  ['America/New_York', '2025-11-02T06:00Z'],
  ['Europe/London', '2025-03-30T01:00Z'],
  ['Europe/London', '2025-10-26T01:00Z'],
  ['Europe/Berlin', '2025-03-30T01:00Z'],
  ['Europe/Berlin', '2025-10-26T01:00Z'],
  ['Australia/Lord_Howe', '2025-04-05T15:00Z'],
  ['Australia/Lord_Howe', '2025-10-04T15:30Z'],
] as const;

function dueTimes(cadence: Cadence, from: number, to: number): number[] {
  const times: number[] = [];
  for (let due = firstDue(cadence, from); due !== undefined && due <= to; due = nextDue(cadence, due, due + 7))
    times.push(due);
  return times;
}

test.each(CLOCK_CHANGES)('every minute means every minute in %s around %s', (timeZone, change) => {
  const from = Date.parse(change) - 90 * MINUTE;
  const minutes = Array.from({ length: 180 }, (_, index) => from + (index + 1) * MINUTE);
  expect(dueTimes({ cron: '* * * * *', timeZone }, from, from + 3 * HOUR)).toEqual(minutes);
});

test.each(CLOCK_CHANGES)('01:30 and 02:30 each fire once a day in %s around %s', (timeZone, change) => {
  for (const cron of ['30 1 * * *', '30 2 * * *']) {
    const times = dueTimes({ cron, timeZone }, Date.parse(change) - 36 * HOUR, Date.parse(change) + 36 * HOUR);
    const days = times.map((time) => new Date(time).toLocaleDateString('en', { timeZone }));
    expect([days.length, new Set(days).size]).toEqual([3, 3]);
  }
});

test('an interval keeps its grid after a slightly late start, and drops what a long stop missed', () => {
  expect(firstDue({ intervalMs: HOUR }, 5)).toBe(5);
  expect(nextDue({ intervalMs: HOUR }, 0, MINUTE - 1)).toBe(HOUR);
  expect(nextDue({ intervalMs: HOUR }, 0, MINUTE)).toBe(HOUR + MINUTE);
  expect(nextDue({ intervalMs: 1000 }, 0, 500)).toBe(1500);
  expect(nextDue({ intervalMs: MINUTE }, 0, 24 * HOUR)).toBe(24 * HOUR + MINUTE);
  expect(nextDue({ intervalMs: 8.64e15 }, 1, 1)).toBeUndefined();
  expect(nextDue({ cron: '* * * * *' }, 0, 8.64e15)).toBeUndefined();
});

test('the next cycle is always a whole millisecond ahead', () => {
  const crons = fc.constantFrom('* * * * *', '*/20 * * * * *', '30 1 * * *', '30 2 * * *', '*/15 1-3 * * *', '@hourly');
  const offsets = fc.integer({ min: -2 * HOUR, max: 2 * HOUR });
  const periods = fc.oneof(crons, fc.integer({ min: 1, max: 2 ** 40 }));
  fc.assert(
    fc.property(
      fc.constantFrom(...CLOCK_CHANGES),
      periods,
      offsets,
      offsets,
      ([timeZone, change], period, offset, lateness) => {
        const cadence = cadenceSchema.parse(
          typeof period === 'string' ? { cron: period, timeZone } : { intervalMs: period },
        );
        const startedAt = Date.parse(change) + offset + 0.5;
        const next = nextDue(cadence, Math.floor(startedAt - lateness), startedAt);
        expect(next).toBeGreaterThan(startedAt);
        expect(next).toSatisfy(Number.isInteger);
        expect(cadenceSchema.parse(cadence)).toStrictEqual(cadence);
      },
    ),
    { numRuns: 500 },
  );
});

test.each([
  [{ intervalMs: 0 }, /^intervalMs: must be at least 1 ms\.$/],
  [{}, /^needs intervalMs or cron\.$/],
  [{ intervalMs: 1, cron: '@daily' }, /^takes intervalMs or cron, not both\.$/],
  [{ intervalMs: 1, timeZone: 'UTC' }, /^timeZone: goes with cron/],
  [{ cron: '61 * * * *' }, /^cron: is not a cron line \(.*minute: 61\)\.$/],
  [{ cron: '2030-01-01T00:00:00' }, /^cron: must have five fields/],
  [{ cron: '0 0 30 2 *' }, /^cron: never fires/],
  [{ cron: '@reboot' }, /^cron: /],
  [{ cron: '@daily', timeZone: 'Paris' }, /^timeZone: "Paris" is unknown/],
])('%j is refused', (cadence, message) => {
  expect(() => parseInput(cadenceSchema, cadence)).toThrow(message);
});
