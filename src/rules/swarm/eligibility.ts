/** Which agents may take a step. `assignment.ts` chooses among them. */

import type { Did } from '../../identity/did.js';
import { kindRestrictionOn } from '../../mission-kinds/index.js';
import { capabilityOfRepo } from '../../protocol/workspace.js';
import type { StepNode } from '../chain/graph.js';
import { conflictOfInterest } from '../chain/independence.js';
import type { ChainState } from '../chain/state.js';
import { capabilityOfCommand, commandFlagFor, lacksCommand, lacksRepo, RUN_ONLY, repoFlagFor } from './commands.js';

export interface Applicant {
  readonly did: Did;
  readonly capabilities: readonly string[];
}

export interface Reputations {
  /** In (0, 1). Given a capability, it counts only the steps that required it. */
  scoreOf(agent: Did, capability?: string): number;
}

/** The part of a step that says which capabilities it needs. */
export interface StepNeeds {
  readonly repo?: string;
  readonly spec: Pick<StepNode['spec'], 'kind' | 'run' | 'requirements'> & Parameters<typeof kindRestrictionOn>[0];
}

export function missingCapabilities(node: StepNeeds, capabilities: readonly string[]): string[] {
  const restriction = kindRestrictionOn(node.spec, capabilities);
  if (restriction) return [restriction];
  if (lacksRepo(node.repo, capabilities)) return [capabilityOfRepo(node.repo)];
  const { run } = node.spec;
  if (run === undefined && capabilities.includes(RUN_ONLY)) return ['of an agent, since it has no "run"'];
  if (run !== undefined && !capabilities.includes(capabilityOfCommand(run))) return [capabilityOfCommand(run)];
  return node.spec.requirements?.capabilities?.filter((needed) => !capabilities.includes(needed)) ?? [];
}

/** Whoever asks for a review by name judges the diff that it is given, and so needs no repository. */
export function askingByName({ repo, spec }: StepNeeds, agent: Applicant): Applicant {
  if (repo === undefined || spec.kind !== 'review' || spec.run !== undefined) return agent;
  return { did: agent.did, capabilities: [...agent.capabilities, capabilityOfRepo(repo)] };
}

function lacksReputation(chain: ChainState, node: StepNode, agent: Did, reputations: Reputations): string | undefined {
  const needed = node.spec.requirements?.min_reputation;
  if (needed === undefined) return undefined;
  const score = reputations.scoreOf(agent);
  if (score >= needed) return undefined;
  // Failing a step lowers an agent's reputation, which must not lock it out of that step's retries.
  for (const [, attempt] of chain.attemptsAt(node)) if (attempt.agent === agent) return undefined;
  return `needs a reputation of ${needed}, and this agent has ${Math.floor(score * 100) / 100}`;
}

/** Completes the sentence "The step …", or is undefined if the agent is eligible. */
export function objectionTo(
  chain: ChainState,
  node: StepNode,
  agent: Applicant,
  reputations: Reputations & { readonly members?: readonly { did: Did; features?: readonly string[] }[] },
): string | undefined {
  const { run = '' } = node.spec;
  if (lacksCommand(node.spec, agent.capabilities))
    return `runs the command "${run}", and goes only to a node that was started with ${commandFlagFor(run)}`;
  if (lacksRepo(node.repo, agent.capabilities))
    return `works in the repository "${node.repo}", and goes only to a worker on a node that was started with ${repoFlagFor(node.repo)}`;
  const missing = missingCapabilities(node, agent.capabilities);
  if (missing.length > 0) return `needs the capability ${missing.join(', ')}`;
  const member = chain.step(node).questions ? reputations.members?.find(({ did }) => did === agent.did) : undefined;
  if (member && !member.features?.includes('questions')) return 'has asked a question, which needs a newer release';
  return lacksReputation(chain, node, agent.did, reputations) ?? conflictOfInterest(chain, node, agent.did);
}
