/** What a mission has used up. Steps are counted by its leader, and cost and tokens are reported by its agents. */
import type { Measure } from '../../protocol/intents.js';
import { type Account, allowanceOf } from '../budget/limits.js';
import { NO_ATTEMPTS, plus } from '../budget/meter.js';
import type { Spending, Tally } from '../budget/records.js';
import { withResults } from '../chain/budget.js';
import type { ChainState } from '../chain/state.js';
import type { Course, MissionChange, MissionHeader } from './records.js';
import type { MissionState } from './state.js';

/** A mission with no limit on steps or cycles asks for approval each time that it has taken this many more steps. */
const DEFAULT_MAX_STEPS = 1_000;

export function budgetOf({ budget, max_cycles }: MissionHeader): Partial<Spending> {
  const steps = budget?.maxSteps ?? (max_cycles === undefined ? DEFAULT_MAX_STEPS : undefined);
  return { ...allowanceOf(budget), steps };
}

function tallyOfCycles({ tallies }: Course, chain: ChainState | undefined, measure: Measure): Tally {
  const before = tallies?.[measure] ?? NO_ATTEMPTS;
  return chain ? withResults(chain, measure, before) : before;
}

/** Over all cycles so far. `chain` is the running cycle's, if there is one. */
export function missionAccount({ header, course, late }: MissionState, chain: ChainState | undefined): Account {
  const tally = (measure: Measure): Tally => late.reports.settle(tallyOfCycles(course, chain, measure), measure);
  return {
    budget: budgetOf(header),
    spent: plus(plus(course.spent, chain?.spent ?? {}), late.spent),
    tallies: { cost: tally('cost'), tokens: tally('tokens') },
    running: chain?.runningPaid.size ?? 0,
    renewed_at: course.renewed_at,
    excused: course.excused,
  };
}

/** The course's totals once a cycle has ended. Late reports stay in their own table. */
export function totalsAfter(course: Course, chain: ChainState): Pick<Course, 'spent' | 'tallies'> {
  const tallies = { cost: tallyOfCycles(course, chain, 'cost'), tokens: tallyOfCycles(course, chain, 'tokens') };
  return { spent: plus(course.spent, chain.spent), tallies };
}

/** Withdraws the open request to go past the budget, if there is one. */
export function withdrawal({ course: { request: id }, requests }: MissionState): MissionChange[] {
  const request = id === undefined ? undefined : requests.get(id);
  return id && request ? [{ table: 'requests', key: id, value: { ...request, status: 'withdrawn' } }] : [];
}
