/** Whom and what a chain's ready steps wait for, when they cannot be granted now. */
import type { Did } from '../../identity/did.js';
import { missingApproval } from '../chain/gates.js';
import type { StepNode } from '../chain/graph.js';
import { conflictOfInterest } from '../chain/independence.js';
import { missingAnswer } from '../chain/questions.js';
import { backoffLeftMs } from '../chain/retries.js';
import type { ChainState } from '../chain/state.js';
import { isGrantable } from './assignment.js';
import { type Applicant, missingCapabilities } from './eligibility.js';

/** Whether some ready step waits for no approval and no answer. Only a change to the chain can alter that. */
export function hasStepForAgents(chain: ChainState): boolean {
  if (chain.finished) return false;
  for (const node of chain.readySteps()) if (!missingApproval(chain, node) && !missingAnswer(chain, node)) return true;
  return false;
}

export interface Takers {
  /** Those that have the capabilities for a step which could start now, and no conflict of interest. */
  readonly agents: Set<Did>;
  /** When a backoff ends that may add to them. */
  backoffMs: number;
  /** Whether a budget or a mission holds some step back. */
  isHeldBack: boolean;
}

export function takersOf(
  chain: ChainState,
  members: readonly Applicant[],
  now: number,
  isHeldBack: (node: StepNode) => boolean,
): Takers {
  const takers: Takers = { agents: new Set(), backoffMs: Number.POSITIVE_INFINITY, isHeldBack: false };
  for (const steps of chain.ready.values()) {
    // These steps have one profile, so they are held back together and need the same capabilities.
    const first = steps.values().next().value as StepNode;
    if (isHeldBack(first)) {
      takers.isHeldBack = true;
      continue;
    }
    const able = members.filter(({ capabilities }) => missingCapabilities(first, capabilities).length === 0);
    for (const node of steps) {
      if (able.every(({ did }) => takers.agents.has(did))) break;
      const leftMs = backoffLeftMs(node, chain.step(node).not_before, now);
      if (leftMs > 0) takers.backoffMs = Math.min(takers.backoffMs, leftMs);
      if (!isGrantable(chain, node, now)) continue;
      for (const { did } of able) if (!conflictOfInterest(chain, node, did)) takers.agents.add(did);
    }
  }
  return takers;
}
