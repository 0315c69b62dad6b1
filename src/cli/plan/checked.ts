import { messageOf } from '../../errors.js';
import { type Plan, parsePlan } from '../../input/plan.js';
import { readFileWithSteps } from '../../input/plan-file.js';
import { faultIn } from '../../operations/parse.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { choosePlan, GENERAL_TEMPLATES } from '../../rules/templates.js';
import { requireWithinLimit } from '../../state/blobs.js';

function withTemplateSteps(plan: Plan): Plan {
  try {
    return { ...plan, steps: choosePlan(plan, '', GENERAL_TEMPLATES).steps };
  } catch (error) {
    throw faultIn(plan, ['template'], messageOf(error).replace(/^template: /, ''));
  }
}

/** A plan file with its steps as `summon` would store them. It refuses what `summon` would, with no daemon. */
export async function checkedPlan(path: string): Promise<{ plan: Plan; steps: PlanStep[] }> {
  const plan = await readFileWithSteps(path, 'invalid_plan', (data) => withTemplateSteps(parsePlan(data)));
  const steps = checkPlan(plan.steps ?? [], plan.params);
  requireWithinLimit('The plan', Buffer.byteLength(JSON.stringify(steps)));
  return { plan, steps };
}
