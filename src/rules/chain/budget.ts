/** What a chain has spent, and the budget of one that is no cycle of a mission. */
import type { Measure } from '../../protocol/intents.js';
import { awaitingRenewal, holdForBudget, newRequest, overrunsAtRest, reportsDueBy } from '../budget/hold.js';
import { type Account, allowanceOf } from '../budget/limits.js';
import { NO_ATTEMPTS, plus } from '../budget/meter.js';
import type { Spending, Tally } from '../budget/records.js';
import type { ChainChange } from './records.js';
import type { ChainState } from './state.js';

/** Adds the chain's ended attempts to a tally, going by their results alone. */
export function withResults(chain: ChainState, measure: Measure, before = NO_ATTEMPTS): Tally {
  const unreported = before.unreported + chain.paidAttempts - chain.runningPaid.size;
  return chain.paidResults.settle({ ...before, unreported }, measure);
}

/** Without what its `late` holds. */
export const spentOnTime = (chain: ChainState): Spending => plus(chain.spent, chain.account.planning ?? {});

export function chainAccount(chain: ChainState): Account {
  const { header, late, account } = chain;
  const tally = (measure: Measure): Tally => late.reports.settle(withResults(chain, measure), measure);
  return {
    budget: allowanceOf(header.budget),
    spent: plus(spentOnTime(chain), late.spent),
    tallies: { cost: tally('cost'), tokens: tally('tokens') },
    running: chain.runningPaid.size,
    renewed_at: account.renewed_at,
    excused: account.excused,
  };
}

/** Why a chain's own budget keeps a step from being granted, if it does. */
export function holdOnChain(
  chain: ChainState,
  isFree: boolean,
): { reason: 'budget_renewal' | 'budget'; detail: string } | undefined {
  if (!chain.header.budget) return undefined;
  const id = chain.openRequest;
  if (id) return { reason: 'budget_renewal', detail: awaitingRenewal('chain', id, chain.requests.get(id)) };
  const detail = holdForBudget('chain', chainAccount(chain), chain, isFree);
  return detail === undefined ? undefined : { reason: 'budget', detail };
}

/** The request to make, if the chain has stopped at its budget, or the wall time at which to look again. */
export function askAtBudget(chain: ChainState, now: number): ChainChange | number | undefined {
  if (chain.finished || chain.openRequest) return undefined;
  const account = chainAccount(chain);
  const overruns = overrunsAtRest(account, chain);
  if (overruns.length === 0) return undefined;
  return reportsDueBy(account, chain, overruns, now) ?? newRequest(chain, overruns, now);
}
