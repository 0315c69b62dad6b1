import type { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { isFields, readDataFile, withStepTimes } from './data-file.js';

/** A room is where a plan is run, and no part of it. */
const planSchema = OPERATIONS.summon.input.omit({ room: true });
export type Plan = z.output<typeof planSchema>;

function planOf(data: unknown): Plan {
  if (!isFields(data)) {
    throw new SocietyError('invalid_plan', 'a plan has a "goal" and a list of "steps" at its top level.');
  }
  const plan = parseInput(planSchema, { ...data, steps: withStepTimes(data.steps) });
  if (plan.steps) checkPlan(plan.steps);
  else if (!plan.template) throw new SocietyError('invalid_plan', 'a plan needs "steps", or else a "template".');
  return plan;
}

/** Checked whole, so that a fault is reported with the file's name and before any daemon starts. */
export function readPlanFile(path: string): Promise<Plan> {
  return readDataFile(path, 'invalid_plan', planOf);
}
