/** What is likely to hold up a plan, given who is in the room. None of it stops the plan from being summoned. */
import type { Member } from '../swarm/assignment.js';
import { missingCapabilities } from '../swarm/eligibility.js';
import { isGated } from './gates.js';
import type { ChainState } from './state.js';

export interface Warning {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

export function* warningsFor(
  chain: Pick<ChainState, 'graph' | 'charter'> & { allowsSelfReview: boolean },
  members: readonly Member[],
): Generator<Warning> {
  const steps = [...chain.graph.values()];

  const needed = 1 + steps.reduce((most, { reviews }) => Math.max(most, reviews.length), 0);
  if (!chain.allowsSelfReview && needed > members.length) {
    yield {
      code: 'too_few_agents',
      message: `The reviews need ${needed} different agents, and the room has ${members.length}.`,
      remedy: 'Bring more agents into the room, or set allow_self_review.',
    };
  }

  for (const step of new Map(steps.toReversed().map((node) => [node.profile, node])).values()) {
    if (members.some(({ capabilities }) => missingCapabilities(step, capabilities).length === 0)) continue;
    const capabilities = step.spec.requirements?.capabilities ?? [];
    yield {
      code: 'missing_capability',
      message: `No agent in the room has all that "${step.id}" requires: ${capabilities.join(', ')}.`,
      remedy: `Start one with ${capabilities.map((capability) => `--capability ${capability}`).join(' ')}.`,
    };
  }

  const gated = steps.find(({ spec }) => spec.action !== undefined && isGated(chain.charter.gates, spec.action));
  if (gated) {
    yield {
      code: 'needs_approval',
      message: `"${gated.id}" will wait for approval of its action, ${gated.spec.action}.`,
      remedy: 'Answer it with approve or deny when it is asked.',
    };
  }
}
