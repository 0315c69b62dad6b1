/** What a mission has used up. Steps are counted by its leader, and cost and tokens are reported by its agents. */
import { MEASURES, type Measure, type Usage } from '../../protocol/intents.js';
import type { ChainState } from '../chain/state.js';
import type { Course, Spending, Tally } from './records.js';
import type { MissionState } from './state.js';

const NO_ATTEMPTS: Tally = { sum: 0, reported: 0, unreported: 0 };

const sum = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined && b === undefined ? undefined : (a ?? 0) + (b ?? 0);

export function plus(a: Spending, b: Usage & { steps?: number }): Spending {
  return { steps: a.steps + (b.steps ?? 0), cost: sum(a.cost, b.cost), tokens: sum(a.tokens, b.tokens) };
}

/** What all cycles have spent so far. `chain` is the running cycle's, if there is one. */
export function spentBy({ course, late }: MissionState, chain: ChainState | undefined): Spending {
  return plus(plus(course.spent, chain?.spent ?? {}), late.spent);
}

function tallyOfCycles({ tallies }: Course, chain: ChainState | undefined, measure: Measure): Tally {
  const before = tallies?.[measure] ?? NO_ATTEMPTS;
  if (!chain) return before;
  const ended = chain.spent.steps + chain.freeAttempts - chain.running.size;
  return {
    sum: before.sum + (chain.spent[measure] ?? 0),
    reported: before.reported + chain.reports[measure],
    unreported: before.unreported + ended - chain.reports[measure],
  };
}

/**
 * Totals over every attempt that has ended. The planner's usage is left out, since it does not predict an attempt's.
 */
export function tallyOf({ course, late }: MissionState, chain: ChainState | undefined, measure: Measure): Tally {
  const { sum, reported, unreported } = tallyOfCycles(course, chain, measure);
  return {
    sum: sum + (late.spent[measure] ?? 0),
    reported: reported + late.reports[measure],
    unreported: Math.max(0, unreported - late.reports[measure]),
  };
}

/** The course's totals once a cycle has ended. Late reports stay in their own table. */
export function totalsAfter(course: Course, chain: ChainState): Pick<Course, 'spent' | 'tallies'> {
  const tallies = MEASURES.map((measure) => [measure, tallyOfCycles(course, chain, measure)]);
  return { spent: plus(course.spent, chain.spent), tallies: Object.fromEntries(tallies) };
}
