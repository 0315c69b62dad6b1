import { counted } from '../../protocol/counted.js';
import type { ChainState } from '../chain/state.js';
import type { MissionHeader, Spending } from './records.js';
import type { MissionState } from './state.js';

/** A mission with neither a budget nor a last cycle asks, each time that it has taken this many more steps. */
const UNBOUNDED_STEPS = 1_000;
export const BUDGET_ACTION = 'exceed_budget';

/** Sums of prices such as 0.1 fall a hair short of their limit. */
const COST_SLACK = 1e-9;

const sum = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined && b === undefined ? undefined : (a ?? 0) + (b ?? 0);

export function plus(a: Spending, b: Spending): Spending {
  return { steps: a.steps + b.steps, cost: sum(a.cost, b.cost), tokens: sum(a.tokens, b.tokens) };
}

/** By every cycle so far. `chain` is the one under way, if there is one. */
export function spentBy({ course: { spent } }: MissionState, chain: ChainState | undefined): Spending {
  return chain ? plus(spent, chain.spent) : spent;
}

export function budgetOf({ budget, max_cycles }: MissionHeader): NonNullable<MissionHeader['budget']> {
  return budget ?? (max_cycles === undefined ? { maxSteps: UNBOUNDED_STEPS } : {});
}

function limitsReached(mission: MissionState, spent: Spending): [what: keyof Spending, inWords: string][] {
  const { maxSteps, maxCost, maxTokens } = budgetOf(mission.header);
  const limits = [
    ['steps', maxSteps, counted(maxSteps ?? 0, 'step')],
    ['cost', maxCost, `$${maxCost}`],
    ['tokens', maxTokens, counted(maxTokens ?? 0, 'token')],
  ] as const;
  const since = (what: keyof Spending): number => (spent[what] ?? 0) - (mission.course.renewed_at?.[what] ?? 0);
  return limits.flatMap(([what, limit, inWords]) =>
    limit !== undefined && since(what) >= limit - COST_SLACK ? [[what, inWords]] : [],
  );
}

/** Which limits have been reached, in words, if any has. */
export function limitReached(mission: MissionState, chain: ChainState | undefined): string | undefined {
  return (
    limitsReached(mission, spentBy(mission, chain))
      .map(([, inWords]) => inWords)
      .join(' and ') || undefined
  );
}

/** An approval renews the limits that were reached, and leaves the others counting. */
export function renewal(mission: MissionState, chain: ChainState | undefined): Spending {
  const spent = spentBy(mission, chain);
  const renewed = limitsReached(mission, spent).map(([what]) => [what, spent[what]]);
  return { steps: 0, ...mission.course.renewed_at, ...Object.fromEntries(renewed) };
}
