/** A cadence as a model is offered it. The operations take an object or the word "manual", and a tool's field has one type. */
import { z } from 'zod';
import { conform } from '../../input/conform.js';
import { type Fields, isFields } from '../../input/data.js';
import { cadenceOf } from '../../input/schedule.js';
import { timedShape } from '../../rules/mission/cadence.js';

export const cadenceForModels = z
  .strictObject({ ...timedShape, manual: z.boolean().describe('True for a cycle only when the mission is run.') })
  .partial();

/** It takes a mission file's short forms too. */
export function withCadenceRead(given: Fields): Fields {
  const written = conform(cadenceForModels, given.cadence);
  if (written === undefined || written === null) return given;
  if (!isFields(written)) return { ...given, cadence: cadenceOf(written) };
  const { manual, ...timed } = written;
  // Beside an interval or a cron line it is left in, and refused.
  return { ...given, cadence: manual ? (Object.keys(timed).length === 0 ? 'manual' : written) : timed };
}
