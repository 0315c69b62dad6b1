/** The hours in which a mission may work. */
import { z } from 'zod';
import { timeSchema } from '../../protocol/commit.js';
import { keywords } from '../../protocol/keywords.js';
import { DEFAULT_ZONE, dateAt, parseMoment, whenClocksReach } from './zone.js';
import { refuseAmbiguousZone, zoneSchema } from './zone-names.js';

const DAY_MINUTES = 24 * 60;
const WEEK = [0, 1, 2, 3, 4, 5, 6];
/** Two weeks, because a daylight-saving change can remove the only span in a week. */
const DAYS_AHEAD = 15;
/** Leaves room to look `DAYS_AHEAD` without passing the last date there is. */
const HORIZON = 8.64e15 - 30 * 86_400_000;

const BAD_DAY = 'is not a weekday; use 0 to 7, where 0 and 7 are Sunday';
const BAD_MOMENT = 'must be epoch milliseconds or an ISO date, such as 2030-01-31T09:00';

const recurrenceSchema = z
  .strictObject({
    type: z.enum(['daily', 'weekly']),
    daysOfWeek: z
      .array(z.int().min(0, BAD_DAY).max(7, BAD_DAY))
      .refine((days) => days.length > 0, 'must name at least one day')
      .register(keywords, { minItems: 1 })
      .optional()
      .describe('The days on which it opens. 0 and 7 are Sunday.'),
    startTime: z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'must be a time from 00:00 to 23:59'),
    endTime: z
      .string()
      .regex(/^(([01]?\d|2[0-3]):[0-5]\d|24:00)$/, 'must be a time from 00:00 to 24:00')
      .describe('On the next day, unless it is later than startTime.'),
  })
  .refine(({ type, daysOfWeek }) => type === 'daily' || daysOfWeek, {
    path: ['daysOfWeek'],
    error: 'is required in a weekly window',
  })
  .register(keywords, { if: { properties: { type: { const: 'daily' } } }, else: { required: ['daysOfWeek'] } });
type Recurrence = z.infer<typeof recurrenceSchema>;

const storedSchema = z
  .strictObject({
    recurrence: recurrenceSchema,
    timeZone: zoneSchema.optional(),
    startAt: timeSchema.optional(),
    endAt: timeSchema.optional(),
  })
  .refine(({ startAt, endAt }) => startAt === undefined || endAt === undefined || startAt < endAt, {
    path: ['endAt'],
    error: 'must be after startAt',
  });
export type Window = z.infer<typeof storedSchema>;

const momentSchema = z.union([z.number(), z.string()], BAD_MOMENT).optional();

export const windowSchema = z
  .strictObject({ ...storedSchema.shape, startAt: momentSchema, endAt: momentSchema })
  .transform(({ startAt, endAt, ...hours }, context) => {
    const window: Window = hours;
    for (const [field, given] of [
      ['startAt', startAt],
      ['endAt', endAt],
    ] as const) {
      if (given === undefined) continue;
      const moment = typeof given === 'string' ? parseMoment(given, hours.timeZone ?? DEFAULT_ZONE) : given;
      if (timeSchema.safeParse(moment).success) window[field] = moment;
      else context.addIssue({ code: 'custom', path: [field], message: BAD_MOMENT });
    }
    return window;
  })
  .pipe(storedSchema);

export const windowInputSchema = windowSchema.superRefine(refuseAmbiguousZone);

interface Span {
  readonly from: number;
  readonly to: number;
}

function minutesOf(time: string): number {
  const [hours, minutes] = time.split(':');
  return Number(hours) * 60 + Number(minutes);
}

/** The first unbroken span that has not ended by `time`. */
function spanAfter(
  { daysOfWeek = WEEK, startTime, endTime }: Recurrence,
  zone: string,
  time: number,
): Span | undefined {
  const days = new Set(daysOfWeek.map((day) => day % 7));
  const opens = minutesOf(startTime);
  const closes = minutesOf(endTime) + (minutesOf(endTime) > opens ? 0 : DAY_MINUTES);
  if (days.size === WEEK.length && closes - opens === DAY_MINUTES) return { from: time, to: Infinity };

  const today = dateAt(time, zone);
  let span: Span | undefined;
  // Yesterday's span may run overnight into today.
  for (let offset = -1; offset <= DAYS_AHEAD; offset++) {
    const midnight = today.add({ days: offset }).toPlainDateTime();
    if (!days.has(midnight.dayOfWeek % 7)) continue;
    const from = whenClocksReach(midnight.add({ minutes: opens }), zone);
    if (span && from > span.to) break;
    const to = whenClocksReach(midnight.add({ minutes: closes }), zone);
    if (to > time && to > from) span = { from: span?.from ?? from, to };
  }
  return span;
}

/** Without `changesAt`, it stays as it is for ever. */
export function windowAt(window: Window, now: number): { isOpen: boolean; changesAt: number | undefined } {
  const { recurrence, timeZone = DEFAULT_ZONE, startAt = now, endAt = Infinity } = window;
  const earliest = Math.max(now, startAt);
  const span = earliest < HORIZON ? spanAfter(recurrence, timeZone, earliest) : undefined;
  const opensAt = Math.max(span?.from ?? Infinity, earliest);
  if (!span || opensAt >= endAt) return { isOpen: false, changesAt: undefined };
  if (opensAt > now) return { isOpen: false, changesAt: opensAt };
  const closesAt = Math.min(span.to, endAt);
  return { isOpen: true, changesAt: closesAt === Infinity ? undefined : closesAt };
}
