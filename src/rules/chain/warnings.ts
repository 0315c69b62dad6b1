/** What is likely to hold up a plan, given who is in the room. None of it stops the plan from being summoned. */
import { startFlagsFor } from '../../mission-kinds/index.js';
import { agentSteps } from '../flow/children.js';
import type { Member } from '../swarm/assignment.js';
import { missingCapabilities } from '../swarm/eligibility.js';
import { isReview } from './graph.js';
import type { PlanStep } from './plan.js';

export interface Warning {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

export function* warningsFor(
  plan: readonly PlanStep[],
  allowsSelfReview: boolean,
  members: readonly Member[],
): Generator<Warning> {
  const steps = agentSteps(plan);

  const needed = 1 + steps.reduce((most, { reviews }) => Math.max(most, reviews.filter(isReview).length), 0);
  if (!allowsSelfReview && needed > members.length) {
    yield {
      code: 'too_few_agents',
      message: `The reviews need ${needed} different agents, and the room has ${members.length}.`,
      remedy: 'Bring more agents into the room, or allow self-review.',
    };
  }

  for (const step of new Map(steps.toReversed().map((node) => [node.profile, node])).values()) {
    if (members.some(({ capabilities }) => missingCapabilities(step, capabilities).length === 0)) continue;
    const capabilities = step.spec.requirements?.capabilities ?? [];
    if (capabilities.length === 0) continue;
    yield {
      code: 'missing_capability',
      message: `No agent in the room has all that "${step.id}" requires: ${capabilities.join(', ')}.`,
      remedy: `Start one with ${startFlagsFor(step.spec, capabilities).join(' ')}.`,
    };
  }
}
