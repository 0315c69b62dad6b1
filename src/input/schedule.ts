/** Turns a cadence and a window as people write them into the SDK's shapes. What it does not know, it leaves to their schemas. */

import { DURATION_FORMS, parseDuration } from '../duration.js';
import { SocietyError } from '../errors.js';
import { fieldFault, parseClockTime, parseDays, parseHours } from './calendar.js';
import { type Fields, isFields } from './data.js';

const NAMED_CADENCES = new Map([
  ['hourly', '1h'],
  ['daily', '1d'],
  ['weekly', '1w'],
]);
/** A window that ends when it starts lasts all day. */
const ALL_DAY = { startTime: '00:00', endTime: '00:00' };

const localZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** One line with single spaces, from text, a number or a list of those. */
function textOf(written: unknown, field: string): string {
  const parts: unknown[] = [written].flat();
  if (parts.every((part) => typeof part !== 'object')) return parts.join(',').replace(/\s+/g, ' ');
  throw new SocietyError('invalid_input', `${field}: expected text, got an object.`);
}

function intervalOf(text: string): number {
  const words = text.trim().toLowerCase();
  const ms = parseDuration(NAMED_CADENCES.get(words) ?? words.replace(/^every\s+/, ''));
  if (ms === undefined)
    throw fieldFault('cadence', text, `is no length of time. Give one with its unit, ${DURATION_FORMS}`);
  return ms;
}

export function cadenceOf(written: unknown): unknown {
  if (typeof written === 'string' || typeof written === 'number') {
    const text = String(written).trim();
    if (text.toLowerCase() === 'manual') return 'manual';
    const isCron = text.startsWith('@') || text.includes('*');
    return isCron ? { cron: text, timeZone: localZone() } : { intervalMs: intervalOf(text) };
  }
  return isFields(written) && written.cron !== undefined ? { timeZone: localZone(), ...written } : written;
}

/** Digits are epoch milliseconds only from 1973 on, so that `20300301` or epoch seconds never mean a time in 1970. */
export function momentOf(written: unknown): unknown {
  if (typeof written !== 'string' && typeof written !== 'number') return written;
  return /^(0|\d{12,})$/.test(String(written)) ? Number(written) : String(written);
}

function daysOf(written: unknown, field: string): number[] | undefined {
  return written === undefined ? undefined : parseDays(textOf(written, field), field);
}

function recurrenceOf({ recurrence, days, hours }: Fields): unknown {
  if (recurrence === undefined) {
    const daysOfWeek = daysOf(days, 'window.days');
    const times = hours === undefined ? ALL_DAY : parseHours(textOf(hours, 'window.hours'), 'window.hours');
    return daysOfWeek ? { type: 'weekly', daysOfWeek, ...times } : { type: 'daily', ...times };
  }
  if (days !== undefined || hours !== undefined) {
    throw new SocietyError('invalid_input', 'window: give either "recurrence", or "days" and "hours".');
  }
  if (!isFields(recurrence)) return recurrence;
  const timeOf = (name: string, field = `window.recurrence.${name}`): unknown =>
    recurrence[name] === undefined ? undefined : parseClockTime(textOf(recurrence[name], field), field);
  const daysOfWeek = daysOf(recurrence.daysOfWeek, 'window.recurrence.daysOfWeek');
  return { ...recurrence, daysOfWeek, startTime: timeOf('startTime'), endTime: timeOf('endTime') };
}

export function windowOf(written: unknown): unknown {
  if (!isFields(written)) return written;
  const { days: _days, hours: _hours, timeZone = localZone(), startAt, endAt, ...rest } = written;
  return { ...rest, timeZone, startAt: momentOf(startAt), endAt: momentOf(endAt), recurrence: recurrenceOf(written) };
}
