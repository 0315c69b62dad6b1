import { SocietyError } from '../errors.js';
import { parseDocument } from './document.js';
import { withLines } from './lines.js';
import { type Plan, planOf } from './plan.js';
import { paramCalled, typedValue } from './typed-value.js';

function planIn(text: string, goal?: string): Plan {
  let data: unknown;
  try {
    data = parseDocument({ text });
    return planOf(data, goal);
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError(error.code === 'invalid_input' ? 'invalid_plan' : error.code, withLines(error, data));
  }
}

/** The text of a plan file, given in a request. `goal` replaces the plan's own, and `values` are typed for its parameters. */
export function readPastedPlan(text: string, goal?: string, values: Record<string, string> = {}): Plan {
  const plan = planIn(text, goal);
  const args = Object.entries(values).map(([name, typed]) => [
    name,
    typedValue(typed, name, paramCalled(plan.params ?? {}, name)),
  ]);
  return args.length > 0 ? { ...plan, args: { ...plan.args, ...Object.fromEntries(args) } } : plan;
}
