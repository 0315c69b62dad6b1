/** Refuses a time window that does not fit the mission's cadence, since that is probably a mistake. */
import { SocietyError } from '../../errors.js';
import { type Cadence, isInterval, nextDue } from './cadence.js';
import { type Window, windowAt } from './window.js';
import { DEFAULT_ZONE } from './zone.js';

/** Each miss moves on to the window's next opening, so this covers a year of clock changes in both zones. */
const MAX_MISSES = 400;

function fallsInside(cadence: Cadence, window: Window, now: number): boolean {
  let after = now;
  for (let misses = 0; misses < MAX_MISSES; misses++) {
    const due = nextDue(cadence, after, after);
    if (due === undefined) return false;
    const { isOpen, changesAt } = windowAt(window, due);
    if (isOpen || changesAt === undefined) return isOpen;
    after = changesAt - 1;
  }
  return false;
}

export function requireWorkableWindow(window: Window | null | undefined, cadence: Cadence, now: number): void {
  if (!window) return;
  const { isOpen, changesAt } = windowAt(window, now);
  if (!isOpen && changesAt === undefined) {
    throw new SocietyError('invalid_input', 'window: it never opens again. Check its endAt.');
  }
  if (cadence === 'manual' || isInterval(cadence) || fallsInside(cadence, window, now)) return;
  const { recurrence, timeZone = DEFAULT_ZONE, endAt } = window;
  throw new SocietyError(
    'invalid_input',
    `cadence: the cron line "${cadence.cron}" (${cadence.timeZone ?? DEFAULT_ZONE}) never falls inside the window, ` +
      `${recurrence.startTime}-${recurrence.endTime} (${timeZone})${recurrence.daysOfWeek ? ' on its days' : ''}` +
      `${endAt === undefined ? '' : ' before its endAt'}. Change one of them.`,
  );
}
