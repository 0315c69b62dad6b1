/** Independent: nobody reviews their own work, and two reviews of one work mean two DIDs. */
import { shortDid } from '../../identity/did.js';
import type { Step } from '../plan.js';
import { quote } from '../problems.js';
import { keyOf } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';
import type { Work, Works } from '../works.js';

export function independent({ header, plan }: Chain, works: Works): Check {
  /** For each work, the latest approval of it by each reviewer. */
  const approvals = new Map<Work, Map<string, Work>>();

  const workBefore = (review: Step, moment: number): Work[] =>
    [...review.subjects]
      .flatMap((subject) => works.between(subject, moment, moment))
      .filter((work) => works.surelyStood(work, moment));

  const checkReviewer = (turn: Turn, review: Step, reviewer: string, moment: number): void => {
    for (const work of workBefore(review, moment)) {
      const other = approvals.get(work)?.get(reviewer);
      const reviews = `${shortDid(reviewer)} reviews ${quote(work.step.id)}`;
      if (work.authors.has(reviewer)) turn.report('Independent', `${reviews}, which is its own work`, review.id);
      if (other && other.step !== review && works.surelyStood(other, moment)) {
        turn.report('Independent', `${reviews} twice: it gave the verdict of ${quote(other.step.id)} too`, review.id);
      }
    }
  };

  const checkVerdict = (turn: Turn, review: Step | undefined, by: string, key: string, at: number): void => {
    if (!review?.isReview) return;
    checkReviewer(turn, review, by, at);
    const approval = works.under(key);
    if (!approval) return;
    for (const work of workBefore(review, at))
      approvals.set(work, (approvals.get(work) ?? new Map()).set(by, approval));
  };

  return (turn) => {
    if (header.allow_self_review) return;
    for (const { step, attempt, key, isKept } of turn.grants) {
      if (isKept) checkVerdict(turn, step, attempt.agent, key, turn.start);
    }
    for (const { by, intent, at } of turn.all('review'))
      checkVerdict(turn, plan.get(intent.step), by, keyOf(intent), at);
    for (const { step, attempt } of turn.grants) {
      if (step.isReview && attempt.outcome === 'running') checkReviewer(turn, step, attempt.agent, turn.end);
    }
  };
}
