/** Whether the agents who are present could finish a plan. */
import type { Did } from '../../identity/did.js';
import type { PlanRequest } from '../../node/ports/planner.js';
import { isReview, type StepNode } from '../../rules/chain/graph.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { agentSteps } from '../../rules/flow/children.js';
import { isCommandCapability, RUN_ONLY } from '../../rules/swarm/commands.js';
import { missingCapabilities } from '../../rules/swarm/eligibility.js';
import { canStaff } from '../../rules/swarm/reviewers.js';

/**
 * A member that takes no steps and lists no capability is an observer, and would never review. Named commands are left
 * out, with the members that have nothing else, since a planner cannot use them.
 */
export function staffOf({ agents }: PlanRequest): (readonly string[])[] {
  const members = agents
    .filter(({ capabilities }) => !capabilities.includes(RUN_ONLY))
    .map((agent) => ({ ...agent, capabilities: agent.capabilities.filter((one) => !isCommandCapability(one)) }));
  const working = members.filter(({ takesSteps = true, capabilities }) => takesSteps || capabilities.length > 0);
  return (working.length > 0 ? working : members).map(({ capabilities }) => capabilities);
}

export function* staffingFaults(steps: readonly PlanStep[], request: PlanRequest): Generator<string> {
  // If no agent is present yet, assume that one will come that can do steps with no requirements.
  const present = staffOf(request);
  const staff = present.length > 0 ? present : [[]];
  const ableTo = (step: StepNode): Did[] =>
    staff.flatMap((capabilities, at) => (missingCapabilities(step, capabilities).length === 0 ? (`${at}` as Did) : []));
  const nodes = agentSteps(steps);

  const unstaffed = nodes.filter((step) => ableTo(step).length === 0);
  for (const { id, spec } of unstaffed) {
    yield `step "${id}": no agent has all of ${JSON.stringify(spec.requirements?.capabilities)}. Require only what one agent has.`;
  }
  if (unstaffed.length > 0 || request.allowSelfReview) return;

  for (const step of nodes) {
    const isFreeToReview = (agent: Did): boolean =>
      step.subjects.every((subject) => ableTo(subject).some((author) => author !== agent));
    const reviews = step.reviews.filter(isReview);
    if (!canStaff([step, ...reviews].map(ableTo))) {
      yield `step "${step.id}": it and its reviews need ${reviews.length + 1} different agents who are able to do them, and the room has too few. Use fewer reviews or requirements.`;
    } else if (isReview(step) && step.subjects.length > 1 && !ableTo(step).some(isFreeToReview)) {
      yield `step "${step.id}": every agent who could do this review must write some of what it judges. Review less at once.`;
    }
  }
}
