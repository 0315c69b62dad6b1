import type { Did } from '../../identity/did.js';
import { isReview, type StepNode, siblingsOf } from './graph.js';
import { isHeld } from './records.js';
import type { ChainState } from './state.js';

/** Why an agent may not take a review: nobody reviews their own work, and two reviews mean two DIDs. */
export function conflictOfInterest(chain: ChainState, review: StepNode, agent: Did): string | undefined {
  if (chain.header.allow_self_review || !isReview(review)) return undefined;
  if (chain.isAuthorUnder(review, agent)) return 'would be a self-review: nobody reviews their own work';

  const other = siblingsOf(review).find((sibling) => {
    const { agent: reviewer, status } = chain.step(sibling);
    return reviewer === agent && (isHeld(status) || status === 'submitted');
  });
  return other && `needs a second reviewer: this agent has already taken "${other.id}" of the same work`;
}
