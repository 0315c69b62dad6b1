/** A model misses the same faults in its own work as it made, so another vendor's agent reviews it where there is one. */
import { isReview, type StepNode } from '../chain/graph.js';
import type { ChainState } from '../chain/state.js';
import type { Applicant } from './eligibility.js';

const PREFIX = 'agent:';

/** A daemon announces which coding agent it runs as a capability. */
export const capabilityOfAgent = (name: string): string => PREFIX + name;

export const isAgentCapability = (capability: string): boolean => capability.startsWith(PREFIX);

const vendorOf = ({ capabilities }: Applicant): string | undefined => capabilities.find(isAgentCapability);

/** If the agent's own vendor wrote work under this review: those in the pool whose vendor wrote none of it. */
export function ofOtherVendors<Agent extends Applicant>(
  chain: ChainState,
  review: StepNode,
  agent: Applicant,
  pool: readonly Agent[],
): Agent[] {
  if (!isReview(review) || review.spec.run !== undefined || vendorOf(agent) === undefined) return [];
  const authors = new Set(pool.filter(({ did }) => chain.isAuthorUnder(review, did)).map(vendorOf));
  if (!authors.has(vendorOf(agent))) return [];
  return pool.filter((other) => vendorOf(other) !== undefined && !authors.has(vendorOf(other)));
}
