/** What an agent must be to take a ready step, in a form that can be judged without the step's chain. */
import type { Did } from '../../identity/did.js';
import { kindFieldsOf } from '../../mission-kinds/index.js';
import type { StepNode } from '../chain/graph.js';
import { siblingsOf } from '../chain/graph.js';
import { conflictOfInterest } from '../chain/independence.js';
import { authorsOf, type ChainState } from '../chain/state.js';
import type { Swarm } from './assignment.js';
import { type Applicant, missingCapabilities, type StepNeeds } from './eligibility.js';
import type { Admission } from './team.js';

/** Steps with equal demands are open to the same agents, whichever chains they are in. */
export interface Demand {
  readonly leader: Did;
  readonly admission: Admission;
  readonly step: StepNeeds;
  /** Those for whom it would be a conflict of interest. */
  readonly barred: readonly Did[];
  /** Those who need no reputation for it, since they have tried it before. */
  readonly exempt: readonly Did[];
  readonly hasAsked: boolean;
}

const distinct = (dids: readonly Did[]): Did[] => [...new Set(dids)].sort();

export function demandOf(chain: ChainState, node: StepNode, leader: Did): Demand {
  const { kind, run, requirements } = node.spec;
  const involved = [...node.subjects, ...siblingsOf(node)].flatMap((other) => authorsOf(chain.step(other)));
  const tried = requirements?.min_reputation === undefined ? [] : [...chain.attemptsAt(node)];
  return {
    leader,
    admission: {
      header: { trust: chain.header.trust },
      charter: { requires: chain.charter.requires },
      team: chain.team,
    },
    step: { repo: node.repo, spec: { kind, run, requirements, ...kindFieldsOf(node.spec) } },
    barred: distinct(involved).filter((agent) => conflictOfInterest(chain, node, agent)),
    exempt: distinct(tried.map(([, { agent }]) => agent)),
    hasAsked: Boolean(chain.step(node).questions),
  };
}

/** Whether `objectionTo` would find nothing against the agent. The step may still be kept for another. */
export function meets(
  { step, barred, exempt, hasAsked }: Demand,
  { did, capabilities }: Applicant,
  swarm: Swarm,
): boolean {
  if (barred.includes(did) || missingCapabilities(step, capabilities).length > 0) return false;
  const member = hasAsked ? swarm.members.find((one) => one.did === did) : undefined;
  if (member && !member.features?.includes('questions')) return false;
  const needed = step.spec.requirements?.min_reputation;
  return needed === undefined || exempt.includes(did) || swarm.scoreOf(did) >= needed;
}
