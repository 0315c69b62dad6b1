/**
 * Whether a mission's budget has room for one more attempt. An attempt's cost is known only once it is reported, so
 * those that are running, or that ended with no report, are taken to cost the average of the others.
 */
import { counted } from '../../protocol/counted.js';
import { MEASURES, type Measure } from '../../protocol/intents.js';
import type { ChainState } from '../chain/state.js';
import type { Course, MissionChange, MissionHeader, Spending } from './records.js';
import { spentBy, tallyOf } from './spending.js';
import type { MissionState } from './state.js';

/** A mission with no limit on steps or cycles asks for approval each time that it has taken this many more steps. */
const DEFAULT_MAX_STEPS = 1_000;
export const BUDGET_ACTION = 'exceed_budget';

/** A mission stops once this many attempts have gone unreported, or this share of all its attempts if that is more. */
const MAX_UNREPORTED = 3;
const MAX_UNREPORTED_SHARE = 0.1;

/** A tolerance for floating-point error in sums of prices such as 0.1. */
const COST_SLACK = 1e-9;

type Limited = keyof Spending;

export interface Limit {
  /** What may be spent in all: the budget, on top of what had been spent at its last renewal. */
  readonly limit: number;
  readonly left: number;
}

/** A limit that leaves no room for another attempt. */
export interface Overrun {
  readonly what: Limited;
  /** `expected` means that another attempt would pass it, and `unreported` that too little is known to tell. */
  readonly cause: 'spent' | 'expected' | 'unreported';
  /** Completes the sentence "The mission is paused because …". */
  readonly why: string;
}

const dollars = (amount: number): string => `$${Number(amount.toPrecision(6))}`;

const IN_WORDS: Record<Limited, (amount: number) => string> = {
  steps: (amount) => counted(amount, 'step'),
  cost: dollars,
  tokens: (amount) => counted(Math.round(amount), 'token'),
};

/** What is granted at the start, and again with each renewal. */
export function budgetOf({ budget = {}, max_cycles }: MissionHeader): Partial<Spending> {
  const steps = budget.maxSteps ?? (max_cycles === undefined ? DEFAULT_MAX_STEPS : undefined);
  return { steps, cost: budget.maxCost, tokens: budget.maxTokens };
}

/** The measures that a mission has a limit on, and so needs its agents to report. */
export function limitedMeasures(header: MissionHeader): Measure[] {
  const budget = budgetOf(header);
  return MEASURES.filter((measure) => budget[measure] !== undefined);
}

/** The limits in force. `chain` is the running cycle's, if there is one. */
export function limitsOf(mission: MissionState, chain: ChainState | undefined): { [What in Limited]?: Limit } {
  const budget = budgetOf(mission.header);
  const spent = spentBy(mission, chain);
  const limitOn = (what: Limited): Limit | undefined => {
    const granted = budget[what];
    if (granted === undefined) return undefined;
    const limit = granted + (mission.course.renewed_at?.[what] ?? 0);
    const left = limit - (spent[what] ?? 0);
    return { limit, left: left > COST_SLACK ? left : 0 };
  };
  return { steps: limitOn('steps'), cost: limitOn('cost'), tokens: limitOn('tokens') };
}

function overrunOfMeasure(
  mission: MissionState,
  chain: ChainState | undefined,
  what: Measure,
  { limit, left }: Limit,
): Overrun | undefined {
  const inWords = IN_WORDS[what];
  const tally = tallyOf(mission, chain, what);
  const unreported = Math.max(0, tally.unreported - (mission.course.excused?.[what] ?? 0));
  const running = chain?.running.size ?? 0;
  const average = tally.reported > 0 ? tally.sum / tally.reported : 0;

  // A new or renewed budget always allows one attempt. Otherwise a budget below the average cost could never be used.
  const isFresh = running + unreported === 0 && left >= (budgetOf(mission.header)[what] ?? 0) - COST_SLACK;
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
    const why = `${counted(unreported, 'attempt')} reported no ${what}, so it cannot keep to its budget of ${inWords(limit)}`;
    return { what, cause: 'unreported', why };
  }
  return undefined;
}

export function overrunsOf(mission: MissionState, chain: ChainState | undefined): Overrun[] {
  const limits = limitsOf(mission, chain);
  return (['steps', ...MEASURES] as const).flatMap((what) => {
    const limit = limits[what];
    if (!limit) return [];
    if (limit.left === 0)
      return { what, cause: 'spent', why: `it has spent its budget of ${IN_WORDS[what](limit.limit)}` };
    return (what !== 'steps' && overrunOfMeasure(mission, chain, what, limit)) || [];
  });
}

/** Withdraws the open request to go past the budget, if there is one. */
export function withdrawal({ course: { request: id }, requests }: MissionState): MissionChange[] {
  const request = id === undefined ? undefined : requests.get(id);
  return id && request ? [{ table: 'requests', key: id, value: { ...request, status: 'withdrawn' } }] : [];
}

export const explain = (overruns: readonly Overrun[]): string => overruns.map(({ why }) => why).join(', and ');

/**
 * An approval renews the limits that were reached, and leaves the others as they are. Reports that are missing at that
 * point no longer count against the mission.
 */
export function renewal(mission: MissionState, chain: ChainState | undefined): Pick<Course, 'renewed_at' | 'excused'> {
  const spent = spentBy(mission, chain);
  const renewed = overrunsOf(mission, chain)
    .filter(({ cause }) => cause !== 'unreported')
    .map(({ what }) => [what, spent[what]]);
  const excused = MEASURES.map((measure) => [measure, tallyOf(mission, chain, measure).unreported]);
  return {
    renewed_at: { steps: 0, ...mission.course.renewed_at, ...Object.fromEntries(renewed) },
    excused: Object.fromEntries(excused),
  };
}
