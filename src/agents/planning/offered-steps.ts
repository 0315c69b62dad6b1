/** The steps that a planner may write. It is a model or a script, so it is offered less than a plan's author. */
import { type Fields, isFields } from '../../input/data.js';
import type { PlanRequest } from '../../node/ports/planner.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { allSteps } from '../../rules/flow/forms.js';

export const MAX_PLANNED_STEPS = 200;
export const MAX_PLANNED_ROUNDS = 10;

/** These run the operator's commands, read files, wait on the world, or let an agent add steps that do. */
const WITHHELD = ['run', 'uses', 'params', 'with', 'wait_for', 'sleep', 'expands'] as const;
const CONTROL_FLOW = ['output', 'for_each', 'max_parallel', 'when', 'steps', 'repeat'] as const;

export function* offerFaults(steps: readonly PlanStep[], request: PlanRequest): Generator<string> {
  const refused = request.isPlain ? [...WITHHELD, ...CONTROL_FLOW] : WITHHELD;
  const all = allSteps(steps);
  if (all.length > MAX_PLANNED_STEPS)
    yield `a plan is limited to ${MAX_PLANNED_STEPS} steps, those in groups included.`;
  for (const step of all) {
    const { step_id, requirements, repeat, kind, reviews } = step;
    const fields: string[] = refused.filter((field) => step[field] !== undefined && step[field] !== false);
    if (requirements?.min_reputation !== undefined) fields.push('min_reputation');
    if (kind === 'verification' && reviews && request.isPlain) fields.push('reviews');
    if (fields.length > 0) yield `step "${step_id}": leave out ${fields.join(', ')}.`;
    if (repeat && repeat.max > MAX_PLANNED_ROUNDS)
      yield `step "${step_id}": repeat.max is limited to ${MAX_PLANNED_ROUNDS}.`;
  }
}

/** Models fill in the optional fields of a step with null. In a schema or a list of items, a null means something. */
export function withoutNulls(fields: Fields): Fields {
  const tidy = (value: unknown): unknown => (isFields(value) ? withoutNulls(value) : value);
  const given = Object.entries(fields).filter(([, value]) => value !== null);
  return Object.fromEntries(
    given.map(([name, value]) => {
      if (name === 'steps' && Array.isArray(value)) return [name, value.map(tidy)];
      return [name, name === 'requirements' ? tidy(value) : value];
    }),
  );
}
