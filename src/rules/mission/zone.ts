/** Wall-clock times in a named time zone. */
import { Temporal } from 'temporal-polyfill';
import { z } from 'zod';

export const DEFAULT_ZONE = 'UTC';

/** Names only: Node releases disagree about bare offsets, and every member must be able to read a stored zone. */
function isKnownZone(name: string): boolean {
  if (!/^[a-z][\w/+-]*$/i.test(name)) return false;
  try {
    new Intl.DateTimeFormat('en', { timeZone: name });
    return true;
  } catch {
    return false;
  }
}

export const zoneSchema = z
  .string()
  .refine(isKnownZone, {
    error: ({ input }) => `${JSON.stringify(String(input).slice(0, 80))} is unknown; use a zone such as Europe/Paris`,
    abort: true,
  })
  .describe("An IANA time zone. Default: the caller's.");

export function dateAt(epochMs: number, zone: string): Temporal.PlainDate {
  return Temporal.Instant.fromEpochMilliseconds(Math.floor(epochMs)).toZonedDateTimeISO(zone).toPlainDate();
}

/** When the zone's clocks first reach a time: its first showing if it repeats, or the jump that skips it. */
export function whenClocksReach(time: Temporal.PlainDateTime, zone: string): number {
  const earlier = time.toZonedDateTime(zone, { disambiguation: 'earlier' });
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
