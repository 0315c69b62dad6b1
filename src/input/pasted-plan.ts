import { SocietyError } from '../errors.js';
import { parseDocument } from './document.js';
import { type Plan, planOf } from './plan.js';

/** The text of a plan file, given in a request. `goal` replaces the plan's own. */
export function readPastedPlan(text: string, goal?: string): Plan {
  try {
    return planOf(parseDocument({ text }), goal);
  } catch (error) {
    const isSyntaxFault = error instanceof SocietyError && error.code === 'invalid_input';
    throw isSyntaxFault ? new SocietyError('invalid_plan', error.message) : error;
  }
}
