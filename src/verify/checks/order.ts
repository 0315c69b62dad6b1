/** Order: a step starts after what it needs, and completes only once every review has approved that very work. */
import type { Step } from '../plan.js';
import { quote } from '../problems.js';
import { isDone, ONLY } from '../records.js';
import type { Chain, Check, Grant, Turn } from '../turn.js';
import type { Works } from '../works.js';

function checkVerdicts({ plan }: Chain, works: Works, turn: Turn): void {
  for (const { intent, at } of turn.all('review')) {
    const review = plan.get(intent.step);
    if (!review?.isReview) continue;
    if (!works.wereInputs(review, intent.inputs, at, at)) {
      turn.report('Order', 'its verdict is about other work than it had before it', review.id);
    }
    const named = intent.decision === 'approve' && intent.subjects && new Set(intent.subjects);
    if (!named) continue;
    const unnamed = [...review.subjects].find(
      (subject) => !named.has(subject.id) && works.between(subject, at, at).some((work) => works.surelyStood(work, at)),
    );
    if (unnamed) turn.report('Order', `its approval leaves out ${quote(unnamed.id)}`, review.id);
  }
}

function checkReviewed({ doc }: Chain, works: Works, turn: Turn, step: Step): void {
  const deliveredAt = works.standing(step)?.at ?? turn.end;
  const missing = step.reviews.find(
    (review) => doc.step(review.id).status !== 'completed' || (works.standing(review)?.at ?? -1) < deliveredAt,
  );
  if (missing) turn.report('Order', `it completed, but ${quote(missing.id)} has not approved this work`, step.id);
  const open = [...step.subjects].find(({ id }) => !isDone(doc.step(id).status));
  if (open) turn.report('Order', `it completed before its subject ${quote(open.id)}`, step.id);
}

export function order(chain: Chain, works: Works): Check {
  const { doc, plan } = chain;
  /** The moment of the last result that each group needed. */
  const completedAt = new Map<ReadonlySet<Step>, number>();

  const isMet = ({ step, earliest, latest }: Grant, need: Step): boolean => {
    const { status } = doc.step(need.id);
    if (status === 'skipped') return true;
    if (step.isReview && need.group === step.group) return works.between(need, earliest, latest).length > 0;
    return status === 'completed' && (completedAt.get(need.group) ?? -1) < latest;
  };

  return (turn) => {
    checkVerdicts(chain, works, turn);
    for (const step of doc.stepsNewly('completed').flatMap((id) => plan.get(id) ?? [])) {
      checkReviewed(chain, works, turn, step);
      completedAt.set(step.group, Math.max(completedAt.get(step.group) ?? -1, works.standing(step)?.at ?? -1));
    }
    for (const grant of turn.grants) {
      const unmet = [...grant.step.needs].find((need) => !isMet(grant, need));
      if (unmet) turn.report('Order', `it was granted before ${quote(unmet.id)}, which it needs`, grant.step.id);
    }
    if (doc.progress.changes.get(ONLY)?.after.status === 'completed') {
      const left = [...plan.keys()].find((id) => !isDone(doc.step(id).status));
      if (left !== undefined) turn.report('Order', 'the chain completed without it', left);
    }
  };
}
