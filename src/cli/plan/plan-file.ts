import type { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { OPERATIONS } from '../../operations/table.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { readText } from '../read-text.js';
import { parseJson, parseYaml } from './syntax.js';

/** A room is where a plan is run, and no part of it. */
const planSchema = OPERATIONS.summon.input.omit({ room: true });
export type Plan = z.output<typeof planSchema>;

function planOf(data: unknown): Plan {
  if (typeof data !== 'object' || data === null || Array.isArray(data)) {
    throw new SocietyError('invalid_plan', 'a plan has a "goal" and a list of "steps" at its top level.');
  }
  const plan = parseInput(planSchema, data);
  if (plan.steps) checkPlan(plan.steps);
  else if (!plan.template) throw new SocietyError('invalid_plan', 'a plan needs "steps", or else a "template".');
  return plan;
}

/** Checked whole, so that a fault is reported with the file's name and before any daemon starts. */
export async function readPlanFile(path: string): Promise<Plan> {
  const text = (await readText(path)).replace(/\r\n?/g, '\n');
  try {
    return planOf(/\.jsonc?$/i.test(path) ? parseJson(text) : parseYaml(text));
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    const code = error.code === 'too_large' ? error.code : 'invalid_plan';
    throw new SocietyError(code, `${path === '-' ? 'stdin' : path}: ${error.message}`);
  }
}
