/** Keeps enough agents from writing a step's work that they can review it, when the room is large enough. */
import type { Did } from '../../identity/did.js';
import { isReview, type StepNode, siblingsOf } from '../chain/graph.js';
import type { ChainState } from '../chain/state.js';
import { type Applicant, missingCapabilities, objectionTo, type Reputations } from './eligibility.js';

/** Whether each review can have a different reviewer. This is bipartite matching, by augmenting paths. */
export function canStaff(candidatesByReview: readonly (readonly Did[])[]): boolean {
  const taken = new Map<Did, readonly Did[]>();
  const staff = (candidates: readonly Did[], tried: Set<Did>): boolean =>
    candidates.some((agent) => {
      if (tried.has(agent)) return false;
      tried.add(agent);
      const displaced = taken.get(agent);
      if (displaced && !staff(displaced, tried)) return false;
      taken.set(agent, candidates);
      return true;
    });
  return candidatesByReview.every((candidates) => staff(candidates, new Set()));
}

const demandingSubjects = new WeakMap<StepNode, StepNode[]>();

/** Agents who will be authors whatever is decided now, because nobody else can do one of the subjects. */
function unavoidableAuthors(review: StepNode, pool: readonly Applicant[]): Did[] {
  let subjects = demandingSubjects.get(review);
  if (!subjects) {
    subjects = [...new Map(review.subjects.map((subject) => [subject.profile, subject])).values()];
    demandingSubjects.set(review, subjects);
  }
  return subjects.flatMap((subject) => {
    const able = pool.filter(({ capabilities }) => missingCapabilities(subject, capabilities).length === 0);
    return able.length === 1 ? able.map(({ did }) => did) : [];
  });
}

/** Whether an agent must leave a step to another, because it is needed to review it, or for a second review. */
export function isNeededAsReviewer(
  chain: ChainState,
  node: StepNode,
  agent: Did,
  pool: readonly Applicant[],
  reputations: Reputations,
): boolean {
  if (node.group.length === 0) return false;
  const toStaff = [
    ...node.reviews.filter(isReview),
    ...siblingsOf(node).filter((review) => chain.step(review).status === 'pending'),
  ];
  if (toStaff.length === 0 || chain.header.allow_self_review) return false;
  const isEligible = (step: StepNode, other: Applicant): boolean => !objectionTo(chain, step, other, reputations);
  const reviewers = toStaff.map((review) => {
    const authors = unavoidableAuthors(review, pool);
    return pool.filter((other) => !authors.includes(other.did) && isEligible(review, other)).map(({ did }) => did);
  });
  const canSpare = (author: Did): boolean =>
    reviewers.every((candidates) => !candidates.includes(author)) ||
    canStaff(reviewers.map((candidates) => candidates.filter((did) => did !== author)));

  return !canSpare(agent) && pool.some((other) => isEligible(node, other) && canSpare(other.did));
}
