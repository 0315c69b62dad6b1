/**
 * Whether the budget of a chain or mission has room for one more attempt. An attempt's cost is known only once it is
 * reported, so those that are running, or that ended with no report, are taken to cost the average of the others.
 */
import { counted } from '../../protocol/counted.js';
import { MEASURES, type Measure } from '../../protocol/intents.js';
import { rounded } from './meter.js';
import type { Budget, Renewal, Spending, Tally } from './records.js';

/** Work stops once this many attempts have gone unreported, or this share of all its attempts if that is more. */
const MAX_UNREPORTED = 3;
const MAX_UNREPORTED_SHARE = 0.1;

/** A tolerance for floating-point error in sums of prices such as 0.1. */
const COST_SLACK = 1e-9;

type Limited = keyof Spending;

/** Attempts at `run` steps count in `spent.steps`, and nowhere else. */
export interface Account extends Renewal {
  /** What is granted at the start, and again with each renewal. */
  readonly budget: Partial<Spending>;
  readonly spent: Spending;
  /** A planner's usage is left out, since it does not predict an attempt's. */
  readonly tallies: Record<Measure, Tally>;
  readonly running: number;
}

interface Limit {
  /** What may be spent in all: the budget, on top of what had been spent at its last renewal. */
  readonly limit: number;
  readonly left: number;
}

/** A limit that leaves no room for another attempt. */
export interface Overrun {
  readonly what: Limited;
  /** `expected` means that another attempt would pass it, and `unreported` that too little is known to tell. */
  readonly cause: 'spent' | 'expected' | 'unreported';
  /** Completes the sentence "It is paused because …". */
  readonly why: string;
}

const dollars = (amount: number): string => `$${Number(amount.toPrecision(6))}`;

const IN_WORDS: Record<Limited, (amount: number) => string> = {
  steps: (amount) => counted(amount, 'step'),
  cost: dollars,
  tokens: (amount) => counted(Math.round(amount), 'token'),
};

export const allowanceOf = ({ maxSteps, maxCost, maxTokens }: Budget = {}): Partial<Spending> => ({
  steps: maxSteps,
  cost: maxCost,
  tokens: maxTokens,
});

/** The measures that have a limit, and that agents therefore need to report. */
export const limitedMeasures = (budget: Partial<Spending>): Measure[] =>
  MEASURES.filter((measure) => budget[measure] !== undefined);

/** The limits in force. */
export function limitsOf({ budget, spent, renewed_at }: Account): { [What in Limited]?: Limit } {
  const limitOn = (what: Limited): Limit | undefined => {
    const granted = budget[what];
    if (granted === undefined) return undefined;
    const limit = granted + (renewed_at?.[what] ?? 0);
    const left = limit - (spent[what] ?? 0);
    return { limit: rounded(limit), left: left > COST_SLACK ? rounded(left) : 0 };
  };
  return { steps: limitOn('steps'), cost: limitOn('cost'), tokens: limitOn('tokens') };
}

function overrunOfMeasure(account: Account, what: Measure, { limit, left }: Limit): Overrun | undefined {
  const { budget, tallies, excused, running } = account;
  const inWords = IN_WORDS[what];
  const tally = tallies[what];
  const unreported = Math.max(0, tally.unreported - (excused?.[what] ?? 0));
  const average = tally.reported > 0 ? tally.sum / tally.reported : 0;

  // A new or renewed budget always allows one attempt. Otherwise a budget below the average cost could never be used.
  const isFresh = running + unreported === 0 && left >= (budget[what] ?? 0) - COST_SLACK;
  if (!isFresh && average * (running + unreported + 1) > left + COST_SLACK) {
    const uncounted = [
      running > 0 ? `${counted(running, 'attempt')} running` : [],
      unreported > 0 ? `${counted(unreported, 'attempt')} that reported no ${what}` : [],
    ].flat();
    const given = uncounted.length > 0 ? `, counting ${uncounted.join(' and ')}` : '';
    const why = `it has ${inWords(left)} left of its budget of ${inWords(limit)}, and another attempt would pass that at the average of ${inWords(average)}${given}`;
    return { what, cause: 'expected', why };
  }
  if (unreported >= Math.max(MAX_UNREPORTED, MAX_UNREPORTED_SHARE * (tally.reported + tally.unreported))) {
    const hasTokens = what === 'cost' && tallies.tokens.reported > tally.reported;
    const remedy = hasTokens ? ' (some agents report only tokens, which maxTokens can limit)' : '';
    const why = `${counted(unreported, 'attempt')} reported no ${what}, so it cannot keep to its budget of ${inWords(limit)}${remedy}`;
    return { what, cause: 'unreported', why };
  }
  return undefined;
}

export function overrunsOf(account: Account): Overrun[] {
  const limits = limitsOf(account);
  return (['steps', ...MEASURES] as const).flatMap((what) => {
    const limit = limits[what];
    if (!limit) return [];
    if (limit.left === 0)
      return { what, cause: 'spent', why: `it has spent its budget of ${IN_WORDS[what](limit.limit)}` };
    return (what !== 'steps' && overrunOfMeasure(account, what, limit)) || [];
  });
}

export const explain = (overruns: readonly Overrun[]): string => overruns.map(({ why }) => why).join(', and ');

/**
 * An approval renews the limits that were reached, and leaves the others as they are. Reports that are missing at that
 * point no longer count against the budget.
 */
export function renewal(account: Account): Renewal {
  const { spent, tallies } = account;
  const renewed = overrunsOf(account)
    .filter(({ cause }) => cause !== 'unreported')
    .map(({ what }) => [what, spent[what]]);
  const excused = MEASURES.map((measure) => [measure, tallies[measure].unreported]);
  return {
    renewed_at: { steps: 0, ...account.renewed_at, ...Object.fromEntries(renewed) },
    excused: Object.fromEntries(excused),
  };
}
