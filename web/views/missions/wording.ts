/** A mission's settings, in words. */
import { formatDuration } from '../../../src/duration.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { spelt } from '../../ui/prose.js';

const TITLE_CHARS = 160;
const SINGLE_UNITS = new Map(Object.entries({ '1s': 'second', '1m': 'minute', '1h': 'hour', '1d': 'day' }));
const DAY_NAMES = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];
const CRON_DAYS = new Map([
  ['*', 'Every day'],
  ['1-5', 'Weekdays'],
  ['mon-fri', 'Weekdays'],
  ...DAY_NAMES.flatMap((name, day) => [`${day}`, name.toLowerCase()].map((key) => [key, `Every ${name}`] as const)),
]);

/** From Monday. Sunday is 0. */
export const WEEK = [1, 2, 3, 4, 5, 6, 0];
export const dayName = (day: number): string => DAY_NAMES[day] ?? '';

export const count = (amount: number): string => amount.toLocaleString('en');
export function moment(epochMs: number): string {
  const date = new Date(epochMs);
  return date.toLocaleString(undefined, { dateStyle: 'medium', timeStyle: date.getSeconds() ? 'medium' : 'short' });
}

export const shortened = (text: string): string =>
  spelt(text.length > TITLE_CHARS ? `${text.slice(0, TITLE_CHARS).toWellFormed()}…` : text);
export const titleOf = ({ name, goal }: MissionInfo): string => (name ? spelt(name) : shortened(goal));

export const cycleCount = ({ cycles, maxCycles }: MissionInfo): string =>
  `${count(cycles.length)}${maxCycles ? ` of ${count(maxCycles)}` : ''}`;

/** Converts the UTC times in a node's reason to local time. The node cannot know where its reasons will be read. */
export function withLocalTimes(text: string): string {
  return text.replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z/g, (iso) =>
    Number.isNaN(Date.parse(iso)) ? iso : moment(Date.parse(iso)),
  );
}

export function describeCadence(cadence: MissionInfo['cadence']): string {
  if (cadence === 'manual') return 'Only when it is run';
  if ('intervalMs' in cadence) {
    const exact = formatDuration(cadence.intervalMs);
    return `Every ${
      SINGLE_UNITS.get(exact) ??
      exact
        .replace(/(\d+)([a-z]+)/g, ' $1 $2')
        .replace(/ m\b/, ' min')
        .trim()
    }`;
  }
  const { cron, timeZone = 'UTC' } = cadence;
  const [, minute = '', hour = '', days = ''] = /^(\d+) (\d+) \* \* (\S+)$/.exec(cron.toLowerCase()) ?? [];
  const when = CRON_DAYS.get(days);
  const time = `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}`;
  return `${when ? `${when} at ${time}` : `On the cron line “${cron}”`} (${timeZone})`;
}

function describeDays(daysOfWeek: readonly number[]): string {
  const days = WEEK.filter((day) => daysOfWeek.some((given) => given % 7 === day));
  if (days.length === WEEK.length) return 'Every day';
  return days.join('') === '12345' ? 'Weekdays' : days.map(dayName).join(', ');
}

/** A window's hours are shown in its own zone, and its dates in local time like all other dates. */
export function describeWindow(window: MissionInfo['window']): string {
  if (!window) return 'At any time';
  const { recurrence, timeZone = 'UTC', startAt, endAt } = window;
  const { daysOfWeek = WEEK, startTime, endTime } = recurrence;
  const hours = startTime === '00:00' && endTime === startTime ? 'all day' : `${startTime} to ${endTime}`;
  const from = startAt === undefined ? '' : `, from ${moment(startAt)}`;
  const until = endAt === undefined ? '' : `, until ${moment(endAt)}`;
  return `${describeDays(daysOfWeek)}, ${hours} (${timeZone})${from}${until}`;
}

export function describeGates({ policy, approvalGates }: MissionInfo): string {
  if (policy === 'advisory') return 'every step needs approval';
  if (!approvalGates) return 'every action needs approval';
  return approvalGates.length > 0
    ? `approval is needed to ${spelt(approvalGates.join(', '))}`
    : 'no action needs approval';
}
