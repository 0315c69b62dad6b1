import { shortDid } from '../../identity/did.js';
import type { StepNode } from '../chain/graph.js';
import type { ChainState } from '../chain/state.js';
import type { Swarm } from './assignment.js';
import { objectionTo } from './eligibility.js';

/** Explains a step's wait when the agents that could take it have reached their daily limit. */
export function cappedWaiting(
  chain: ChainState,
  node: StepNode,
  swarm: Swarm,
): { reason: 'daily_limit'; detail: string } | undefined {
  const [first] = swarm.members
    .flatMap((agent) =>
      agent.cappedUntil === undefined || objectionTo(chain, node, agent, swarm)
        ? []
        : { did: agent.did, until: agent.cappedUntil },
    )
    .sort((a, b) => a.until - b.until);
  if (!first) return undefined;
  const until = new Date(first.until).toISOString();
  const detail = `${shortDid(first.did)} can take it, but has reached its daily limit of steps until ${until}. Add an agent, or raise its --max-steps-per-day.`;
  return { reason: 'daily_limit', detail };
}
