/** Days and hours as people type them. Each fault names `field`. */
import { faultIn, type InputFault } from '../operations/parse.js';

const DAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const DAY_GROUPS: Record<string, string> = { weekdays: 'mon-fri', weekends: 'sat-sun', daily: 'mon-sun' };
const DASH = / ?[-–—] ?| to /;

export function fieldFault(field: string, value: string, remedy: string): InputFault {
  return faultIn(undefined, field.split('.'), `${JSON.stringify(value.slice(0, 80))} ${remedy}`);
}

function dayOf(word: string, field: string): number {
  const day = /^[0-7]$/.test(word)
    ? Number(word) % 7
    : DAYS.findIndex((name) => word.length > 1 && name.startsWith(word));
  if (day < 0) throw fieldFault(field, word, 'is no day. Give days such as mon-fri or sat,sun');
  return day;
}

/** A range may run over the weekend, as `fri-mon` does. Sunday is 0. */
export function parseDays(text: string, field: string): number[] {
  const items = text
    .toLowerCase()
    .replace(new RegExp(DASH, 'g'), '-')
    .trim()
    .split(/[\s,]+/);
  const days = items.flatMap((item) => {
    const ends = (Object.hasOwn(DAY_GROUPS, item) ? String(DAY_GROUPS[item]) : item).split('-');
    if (ends.length > 2) throw fieldFault(field, item, 'is no range of days. Give one such as mon-fri');
    const [first = 0, last = first] = ends.map((word) => dayOf(word, field));
    const length = item === '0-7' ? 7 : ((last - first + 7) % 7) + 1;
    return Array.from({ length }, (_, at) => (first + at) % 7);
  });
  return [...new Set(days)].sort();
}

/** Such as `mon-fri` or `mon,wed`. */
export function formatDays(days: readonly number[]): string {
  const fromMonday = [...new Set(days.map((day) => (day + 6) % 7))].sort();
  const nameOf = (at: number): string => (DAYS[(at + 1) % 7] ?? '').slice(0, 3);
  const runs: number[][] = [];
  for (const day of fromMonday) {
    if (runs.at(-1)?.at(-1) === day - 1) runs.at(-1)?.push(day);
    else runs.push([day]);
  }
  return runs
    .map((run) => run.map(nameOf))
    .map((names) => (names.length > 2 ? `${names[0]}-${names.at(-1)}` : names.join(',')))
    .join(',');
}

/** `8:00`, `08:00:00` and `8am` are all `08:00`. A bare hour is refused, since `9-5` would run overnight. */
export function parseClockTime(text: string, field: string): string {
  const [, hours, minutes, half] =
    /^(\d{1,2})(?::([0-5]\d)(?::00)?)?\s*([ap]m)?$/.exec(text.trim().toLowerCase()) ?? [];
  const hour = Number(hours);
  const isValid = half
    ? hour >= 1 && hour <= 12
    : minutes !== undefined && (hour < 24 || (hour === 24 && minutes === '00'));
  if (!isValid) throw fieldFault(field, text, 'is no time of day. Give one such as 08:00 or 6pm');
  const hour24 = half ? (hour % 12) + (half === 'pm' ? 12 : 0) : hour % 24;
  return `${String(hour24).padStart(2, '0')}:${minutes ?? '00'}`;
}

export function parseHours(text: string, field: string): { startTime: string; endTime: string } {
  const [start, end, ...rest] = text.split(DASH);
  if (!start || !end || rest.length > 0)
    throw fieldFault(field, text, 'is no span of hours. Give one such as 08:00-18:00');
  return { startTime: parseClockTime(start, field), endTime: parseClockTime(end, field) };
}
