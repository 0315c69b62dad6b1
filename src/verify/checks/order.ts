/** Order: a step starts after what it needs, and completes only once every review has approved that very work. */
import { isOffTheBranch } from '../flow/derive.js';
import type { Settled } from '../flow/settled.js';
import type { Inputs } from '../inputs.js';
import type { Step } from '../plan.js';
import { quote } from '../problems.js';
import { isDone, ONLY } from '../records.js';
import type { Chain, Check, Grant, Turn } from '../turn.js';
import type { Works } from '../works.js';

function checkVerdicts({ plan }: Chain, works: Works, inputs: Inputs, turn: Turn): void {
  for (const { intent, at } of turn.all('review')) {
    const review = plan.get(intent.step);
    if (!review?.isJudge) continue;
    if (!inputs.had(review, intent.inputs, at, at)) {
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
  const hasApproved = (review: Step): boolean =>
    doc.step(review.id).status === 'completed' && (works.standing(review)?.at ?? -1) >= deliveredAt;
  const missing = step.reviews.find((review) => !review.latest.skip && !hasApproved(review));
  if (missing) turn.report('Order', `it completed, but ${quote(missing.id)} has not approved this work`, step.id);
  const open = [...step.subjects].find(({ id }) => !isDone(doc.step(id).status));
  if (open) turn.report('Order', `it completed before its subject ${quote(open.id)}`, step.id);
}

export function order(chain: Chain, works: Works, inputs: Inputs, settled: Settled): Check {
  const { doc, plan } = chain;

  const isMet = ({ step, earliest, latest }: Grant, need: Step): boolean => {
    if (doc.step(need.id).status === 'skipped') return true;
    return step.isJudgedWith(need) ? works.between(need, earliest, latest).length > 0 : settled.wasBefore(need, latest);
  };

  /** Completes the sentence "It was granted …". */
  const objectionTo = (grant: Grant): string | undefined => {
    const { step } = grant;
    const { when } = step.spec;
    if (step.form !== 'agent') return 'to an agent, though the leader runs it';
    const unmet = [...step.needs].find((need) => !isMet(grant, need));
    if (unmet) return `before ${quote(unmet.id)}, which it needs`;
    if (isOffTheBranch(step)) return 'though all that it depends on was skipped';
    if (!settled.hasItsTurn(step)) return `out of turn: max_parallel is ${step.parent?.spec.max_parallel}`;
    if (when === undefined || step.latest.pass || step.latest.keep) return undefined;
    return `with no decision that its when, ${quote(when)}, is true`;
  };

  return (turn) => {
    checkVerdicts(chain, works, inputs, turn);
    for (const step of doc.stepsNewly('completed').flatMap((id) => plan.get(id) ?? []))
      checkReviewed(chain, works, turn, step);
    for (const grant of turn.grants) {
      const objection = objectionTo(grant);
      if (objection) turn.report('Order', `it was granted ${objection}`, grant.step.id);
    }
    const progress = doc.progress.changes.get(ONLY);
    if (progress?.after.status === 'completed' && progress.before?.status !== 'completed' && !chain.hasManyFaults()) {
      const left = [...plan.values()].find((step) => !settled.has(step));
      if (left) turn.report('Order', 'the chain completed without it', left.id);
    }
  };
}
