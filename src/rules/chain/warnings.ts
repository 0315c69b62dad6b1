/** What is likely to hold up a plan, given who is in the room. None of it stops the plan from being summoned. */
import { startFlagsFor } from '../../mission-kinds/index.js';
import { agentSteps } from '../flow/children.js';
import type { Member } from '../swarm/assignment.js';
import { commandFlagFor, lacksCommand, lacksRepo, repoFlagFor } from '../swarm/commands.js';
import { missingCapabilities } from '../swarm/eligibility.js';
import { isReview, type StepNode } from './graph.js';
import type { PlanStep } from './plan.js';

export interface Warning {
  readonly code: string;
  readonly message: string;
  readonly remedy: string;
}

/** An author, and a different agent for each review of its work. */
export function agentsNeededFor(steps: readonly StepNode[]): number {
  return 1 + steps.reduce((most, { reviews }) => Math.max(most, reviews.filter(isReview).length), 0);
}

function* commandWarnings(
  steps: readonly StepNode[],
  isIndependent: boolean,
  members: readonly Member[],
): Generator<Warning> {
  const warned = new Set<string>();
  for (const step of steps) {
    const { run } = step.spec;
    if (run === undefined || warned.has(run)) continue;
    const hosts = members.filter(({ capabilities }) => !lacksCommand(step.spec, capabilities));
    const isOwnWork = (subject: StepNode): boolean =>
      members.every((member) => hosts.includes(member) || missingCapabilities(subject, member.capabilities).length > 0);
    const isSelfReview = isIndependent && isReview(step) && hosts.length === 1 && step.subjects.some(isOwnWork);
    if (hosts.length > 0 && !isSelfReview) continue;
    warned.add(run);
    yield {
      code: 'missing_command',
      message: `No agent in the room${isSelfReview ? " but the work's author" : ''} has the command "${run}", which "${step.id}" runs.`,
      remedy: `Start one with ${commandFlagFor(run)}.`,
    };
  }
}

export function* warningsFor(
  plan: readonly PlanStep[],
  allowsSelfReview: boolean,
  present: readonly Member[],
  repo?: string,
): Generator<Warning> {
  const steps = agentSteps(plan);
  const members = present.filter(({ capabilities }) => !lacksRepo(repo, capabilities));
  if (repo !== undefined && members.length === 0) {
    const message = `No worker in the room has the repository "${repo}".`;
    yield { code: 'missing_repo', message, remedy: `Start one with ${repoFlagFor(repo)}.` };
    return;
  }

  const needed = agentsNeededFor(steps);
  if (!allowsSelfReview && needed > members.length) {
    yield {
      code: 'too_few_agents',
      message: `The reviews need ${needed} different agents, and the room has ${members.length}${repo ? ` with the repository "${repo}"` : ''}.`,
      remedy: 'Bring more agents into the room, or allow self-review.',
    };
  }

  yield* commandWarnings(steps, !allowsSelfReview, members);

  for (const step of new Map(steps.toReversed().map((node) => [node.profile, node])).values()) {
    if (members.some(({ capabilities }) => missingCapabilities(step, capabilities).length === 0)) continue;
    const capabilities = step.spec.requirements?.capabilities ?? [];
    const isNamedByNone = members.every((member) => lacksCommand(step.spec, member.capabilities));
    if (capabilities.length === 0 || isNamedByNone) continue;
    yield {
      code: 'missing_capability',
      message: `No agent in the room has all that "${step.id}" requires: ${capabilities.join(', ')}.`,
      remedy: `Start one with ${startFlagsFor(step.spec, capabilities).join(' ')}.`,
    };
  }
}
