import { SocietyError } from '../errors.js';
import { parseDocument } from './document.js';
import { withLines } from './lines.js';
import { type Plan, planOf } from './plan.js';

/** The text of a plan file, given in a request. `goal` replaces the plan's own. */
export function readPastedPlan(text: string, goal?: string): Plan {
  let data: unknown;
  try {
    data = parseDocument({ text });
    return planOf(data, goal);
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError(error.code === 'invalid_input' ? 'invalid_plan' : error.code, withLines(error, data));
  }
}
