import { SocietyError } from '../../src/errors.js';
import { checkPlan } from '../../src/rules/chain/check-plan.js';
import { ON_MAX_RETRIES, type PlanStepInput, planStepsSchema } from '../../src/rules/chain/plan.js';
import type { Random } from '../sim/random.js';

/** Seeds from 1, unless `SEEDS` names one (`17`) or a range (`1-500`). */
export function seedsOf(count: number): number[] {
  const [first = 1, last = first] = process.env.SEEDS?.split('-').map(Number) ?? [1, count];
  return Array.from({ length: last - first + 1 }, (_, at) => first + at);
}

function randomSteps(random: Random, maxSteps: number, minSteps: number): PlanStepInput[] {
  const ids = Array.from({ length: random.between([minSteps, maxSteps]) }, (_, at) => `s${at}`);
  return ids.map((step_id, at) => {
    const depends_on = ids.slice(0, at).filter(() => random.chance(0.4));
    const isReview = depends_on.length > 0 && random.chance(0.55);
    return {
      step_id,
      description: `Do ${step_id}`,
      depends_on,
      kind: isReview ? 'review' : 'task',
      reviews: isReview && random.chance(0.3) ? [random.pick(depends_on)] : undefined,
      action: random.chance(0.2) ? 'publish' : undefined,
      requirements: random.chance(0.2) ? { capabilities: ['code'] } : undefined,
      max_retries: random.between([0, 2]),
    };
  });
}

/** A small, tangled plan that `summon` accepts: shared subjects, reviews of reviews, gates and tight limits. */
export function randomPlan(random: Random, maxSteps = 8, minSteps = 2) {
  for (;;) {
    const steps = randomSteps(random, maxSteps, minSteps);
    try {
      checkPlan(planStepsSchema.parse(steps));
      return { steps, on_max_retries: random.pick(ON_MAX_RETRIES), allow_self_review: random.chance(0.15) };
    } catch (error) {
      if (!(error instanceof SocietyError)) throw error;
    }
  }
}
