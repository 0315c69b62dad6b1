/** Roles are preferences: they rank the agents who are free for a step, and never bar one. */
import type { Did } from '../../identity/did.js';
import type { PlanStep } from '../chain/plan.js';

export type Role = NonNullable<PlanStep['role']>;

/** One explorer and one validator for this many agents. */
const AGENTS_PER_SPECIALIST = 4;

export function roleFor({ role, kind }: Pick<PlanStep, 'role' | 'kind'>): Role {
  return role ?? (kind === 'review' || kind === 'verification' ? 'validator' : 'worker');
}

/**
 * Explorers come from one end of the sorted DIDs and validators from the other. So every node gets the same answer
 * without a message, and an agent that comes or goes changes the roles of at most two others.
 */
export function rolesOf(agents: readonly Did[]): Map<Did, Role> {
  const specialists = Math.max(1, Math.floor(agents.length / AGENTS_PER_SPECIALIST));
  const validators = agents.length >= 2 ? specialists : 0;
  const explorers = agents.length >= 3 ? specialists : 0;
  const roleAt = (rank: number): Role => {
    if (rank < explorers) return 'explorer';
    return rank < agents.length - validators ? 'worker' : 'validator';
  };
  return new Map(agents.toSorted().map((agent, rank) => [agent, roleAt(rank)]));
}
