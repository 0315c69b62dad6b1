/** When a mission's cycles fall due. */
import { Cron } from 'croner';
import { z } from 'zod';
import { timeSchema } from '../../protocol/commit.js';
import { exactlyOneOf, keywords } from '../../protocol/keywords.js';
import { DEFAULT_ZONE } from './zone.js';
import { refuseAmbiguousZone, zoneSchema } from './zone-names.js';

/** A start later than this, or than half the interval, moves the later cycles with it. */
const SLIGHTLY_LATE_MS = 60_000;
/** The last year that a cron line can match. */
const LAST_CRON_TIME = Date.UTC(9999, 0);

const intervalSchema = z.strictObject({
  intervalMs: z.int().min(1, 'must be at least 1 ms').describe('From the start of one cycle to the start of the next.'),
});

function nextMatch(cron: string, timezone: string, after: number): number | undefined {
  return after < LAST_CRON_TIME ? new Cron(cron, { timezone }).nextRun(new Date(after))?.getTime() : undefined;
}

/** Dates and year fields are refused, so whether a line ever fires does not depend on when it is read. */
function faultIn(cron: string): string | undefined {
  if (!/^(@\w+|[^\s:]+(\s+[^\s:]+){4,5})$/.test(cron)) return 'must have five fields, such as "0 9 * * mon-fri"';
  try {
    return nextMatch(cron, DEFAULT_ZONE, 0) === undefined ? 'never fires; check its day and month' : undefined;
  } catch (error) {
    return `is not a cron line (${(error as Error).message.replace(/^CronPattern: |\.$/g, '')})`;
  }
}

const cronSchema = z.strictObject({
  cron: z
    .string()
    .trim()
    .max(1000, { abort: true })
    .superRefine((cron, context) => {
      const message = faultIn(cron);
      if (message) context.addIssue({ code: 'custom', message });
    })
    .describe('Minute, hour, day, month and weekday. A sixth field in front is the second.'),
  timeZone: zoneSchema.optional(),
});

const eitherSchema = z.union([intervalSchema, cronSchema]);
export type TimedCadence = z.infer<typeof eitherSchema>;
/** A manual mission starts a cycle only when it is asked to. */
export type Cadence = TimedCadence | 'manual';

export const timedShape = { ...intervalSchema.shape, ...cronSchema.shape };

/** Parsed as a single object first, because a union's error does not name the field at fault. */
const timedSchema = z
  .strictObject(timedShape)
  .partial()
  .register(keywords, { ...exactlyOneOf('intervalMs', 'cron'), dependentRequired: { timeZone: ['cron'] } })
  .transform(({ intervalMs, cron, timeZone }, context): TimedCadence => {
    const refuse = (message: string, ...path: string[]) => {
      context.addIssue({ code: 'custom', message, path });
      return z.NEVER;
    };
    if (cron !== undefined && intervalMs !== undefined) return refuse('takes intervalMs or cron, not both');
    if (cron !== undefined) return timeZone === undefined ? { cron } : { cron, timeZone };
    if (intervalMs === undefined) return refuse('needs intervalMs or cron');
    return timeZone === undefined ? { intervalMs } : refuse('goes with cron, not intervalMs', 'timeZone');
  })
  .pipe(eitherSchema);

export const cadenceSchema = z.union([timedSchema, z.literal('manual')]);
export const cadenceInputSchema = z.union([timedSchema.superRefine(refuseAmbiguousZone), z.literal('manual')], {
  error: 'needs intervalMs or cron, or else must be "manual"',
});

export const isInterval = (cadence: Cadence): cadence is z.infer<typeof intervalSchema> =>
  cadence !== 'manual' && 'intervalMs' in cadence;

export function firstDue(cadence: Cadence, now: number): number | undefined {
  return isInterval(cadence) ? Math.floor(now) : nextDue(cadence, now, now);
}

/** Counted from the start, not from `due`, so that missed cycles are dropped rather than made up. */
export function nextDue(cadence: Cadence, due: number, startedAt: number): number | undefined {
  if (cadence === 'manual') return undefined;
  if (!isInterval(cadence)) return nextMatch(cadence.cron, cadence.timeZone ?? DEFAULT_ZONE, startedAt);
  const lateness = startedAt - due;
  const keepsGrid = lateness >= 0 && lateness < Math.min(cadence.intervalMs / 2, SLIGHTLY_LATE_MS);
  return timeSchema.safeParse(Math.ceil(keepsGrid ? due : startedAt) + cadence.intervalMs).data;
}
