/** A plan, from a file or from the dashboard. */
import type { z } from 'zod';
import { SocietyError } from '../errors.js';
import { parseInput } from '../operations/parse.js';
import { OPERATIONS } from '../operations/table.js';
import { checkPlan } from '../rules/chain/check-plan.js';
import { conform } from './conform.js';
import { type Fields, isFields } from './data.js';

/** `room` is left out: it says where a plan is run, and is not part of the plan. */
export const planSchema = OPERATIONS.summon.input.omit({ room: true });
export type Plan = z.output<typeof planSchema>;

/** A bare list stands for the steps. */
export function planFields(data: unknown): Fields {
  if (Array.isArray(data)) return { steps: data };
  if (isFields(data)) return data;
  throw new SocietyError('invalid_plan', 'a plan has a "goal" and a list of "steps" at its top level.');
}

/** `goal` replaces the plan's own. */
export function planOf(data: unknown, goal?: string): Plan {
  const plan = parseInput(planSchema, conform(planSchema, { ...planFields(data), ...(goal && { goal }) }));
  if (plan.steps) checkPlan(plan.steps);
  else if (!plan.template) throw new SocietyError('invalid_plan', 'a plan needs "steps", or else a "template".');
  return plan;
}
