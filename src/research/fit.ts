import { SocietyError } from '../errors.js';
import type { ResearchPolicy } from '../mission-kinds/research.js';
import type { PlanStep } from '../rules/chain/plan.js';
import { agentSteps } from '../rules/flow/children.js';
import { allSteps } from '../rules/flow/forms.js';

function refuse(field: string, why: string): never {
  throw new SocietyError('invalid_input', `researchPolicy.${field}: ${why}, or set it to false.`);
}

/** Refuses a plan under which part of a research policy would have no effect. */
export function requireFitFor(policy: ResearchPolicy, plan: readonly PlanStep[], allowSelfReview = false): void {
  if (policy.dualReview && allowSelfReview)
    refuse('dualReview', 'it needs two other agents. Leave out allowSelfReview');
  if (policy.dualReview && !agentSteps(plan).some(({ reviews }) => reviews.length >= 2)) {
    refuse('dualReview', 'no step of the plan has two reviews. Add them');
  }
  if (policy.scanContradictions && !allSteps(plan).some(({ stage }) => stage === 'scan')) {
    refuse('scanContradictions', 'no step of the plan has the stage "scan". Add one');
  }
}
