/** The budget and the late usage of a chain that has a log of its own. A mission checks those of its cycles. */
import { shortDid } from '../../identity/did.js';
import { Budget } from '../budget.js';
import { ONLY } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';
import { LateUsage } from '../usage.js';

/** The answers to requests to go past the budget. */
export const answersOnBudget = ({ doc }: Chain, turn: Turn) =>
  turn.all('approve', 'deny').filter(({ intent }) => doc.requests.get(intent.approval));

export function spending(chain: Chain): Check {
  const { id, doc } = chain;
  const budget = new Budget('chain');
  const lateUsage = new LateUsage();
  return (turn) => {
    const { report } = turn;
    const answers = answersOnBudget(chain, turn);
    const onBudget = { ...chain, deeds: [...answers, ...turn.all('usage')], report };
    const status = doc.progress.get(ONLY)?.status ?? 'open';
    const denial = answers.find(({ intent }) => intent.type === 'deny');
    if (denial && status !== 'cancelled')
      report('Gated', `the chain goes on, though ${shortDid(denial.by)} denied it more budget`);

    const isHeldAt = (moment: number): boolean =>
      [...budget.openRequests].some((open) => {
        const answer = answers.find(({ intent }) => intent.type === 'approve' && intent.approval === open);
        return answer ? answer.at >= moment : doc.requests.get(open)?.status !== 'withdrawn';
      });
    for (const { step, latest, isCarried, isKept } of turn.grants) {
      if (!isCarried && !isKept && isHeldAt(latest))
        report('Order', "it was granted while the chain's budget request was open", step.id);
    }
    // One commit may both fail a chain and revive it.
    const hasEnded = (status !== 'open' && status !== 'running') || turn.all('retry', 'skip').length > 0;
    budget.checkRequests(onBudget, id, hasEnded);
    budget.checkSpending(onBudget, doc, turn.grants);
    lateUsage.follow(onBudget, doc);
    lateUsage.check(onBudget);
  };
}

export function leavesSpendingToMission({ doc }: Chain): Check {
  return (turn) => {
    const written = doc.requests.changes.size + doc.usage.changes.size + doc.supersededUsage.changes.size;
    if (written + turn.all('usage').length > 0)
      turn.report('Intact', "it holds spending that is for its mission's doc");
  };
}
