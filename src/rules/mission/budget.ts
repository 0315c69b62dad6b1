import type { ChainState } from '../chain/state.js';
import type { MissionHeader, Spending } from './records.js';
import type { MissionState } from './state.js';

/** A mission with neither a budget nor a last cycle asks, each time that it has taken this many more steps. */
export const UNBOUNDED_STEPS = 1_000;
export const BUDGET_ACTION = 'exceed_budget';

/** Sums of prices such as 0.1 fall a hair short of their limit. */
const COST_SLACK = 1e-9;

const sum = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined && b === undefined ? undefined : (a ?? 0) + (b ?? 0);

/** By every cycle so far. `chain` is the one under way, if there is one. */
export function spentBy({ course: { spent } }: MissionState, chain: ChainState | undefined): Spending {
  if (!chain) return spent;
  const { steps, cost, tokens } = chain.spent;
  return { steps: spent.steps + steps, cost: sum(spent.cost, cost), tokens: sum(spent.tokens, tokens) };
}

export function budgetOf({ budget, max_cycles }: MissionHeader): NonNullable<MissionHeader['budget']> {
  return budget ?? (max_cycles === undefined ? { maxSteps: UNBOUNDED_STEPS } : {});
}

/** Which limit has been reached, in words, if any has. */
export function limitReached(mission: MissionState, chain: ChainState | undefined): string | undefined {
  const { maxSteps, maxCost, maxTokens } = budgetOf(mission.header);
  const spent = spentBy(mission, chain);
  const since = (what: keyof Spending): number => (spent[what] ?? 0) - (mission.course.renewed_at?.[what] ?? 0);
  if (maxSteps !== undefined && since('steps') >= maxSteps) return `${maxSteps} steps`;
  if (maxCost !== undefined && since('cost') >= maxCost - COST_SLACK) return `$${maxCost}`;
  return maxTokens !== undefined && since('tokens') >= maxTokens ? `${maxTokens} tokens` : undefined;
}
