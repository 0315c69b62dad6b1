/** Wall-clock times in a named time zone. */
import { Temporal } from 'temporal-polyfill';
import { fullName } from './zone-names.js';

export const DEFAULT_ZONE = 'UTC';

export function dateAt(epochMs: number, zone: string): Temporal.PlainDate {
  return Temporal.Instant.fromEpochMilliseconds(Math.floor(epochMs)).toZonedDateTimeISO(fullName(zone)).toPlainDate();
}

/**
 * The instant at which the zone's clocks first reach a time. If the time occurs twice it is the earlier one, and if
 * daylight saving skips it, the moment of the jump.
 */
export function whenClocksReach(time: Temporal.PlainDateTime, zone: string): number {
  const earlier = time.toZonedDateTime(fullName(zone), { disambiguation: 'earlier' });
  const isSkipped = !earlier.toPlainDateTime().equals(time);
  return ((isSkipped && earlier.getTimeZoneTransition('next')) || earlier).epochMilliseconds;
}

/** ISO 8601 text as epoch ms, or undefined if it is not that. Text without an offset is read in `zone`. */
export function parseMoment(text: string, zone: string): number | undefined {
  try {
    const hasOffset = /[T ].*[Z+-]/i.test(text.replace(/\[.*/, ''));
    if (hasOffset) return Temporal.Instant.from(text).epochMilliseconds;
    if (text.includes('[')) return Temporal.ZonedDateTime.from(text).epochMilliseconds;
    return whenClocksReach(Temporal.PlainDateTime.from(text), zone);
  } catch {
    return undefined;
  }
}
