import type { Command } from 'commander';
import type { Budget } from '../rules/budget/records.js';
import { dollars, wholeNumber } from './flags.js';

export function addBudgetFlags(command: Command): Command {
  const count = wholeNumber(1, Number.MAX_SAFE_INTEGER);
  return command
    .option('--max-steps <n>', 'budget: attempts at steps, in all', count)
    .option('--max-cost <dollars>', 'budget: US dollars, as agents report them', dollars)
    .option('--max-tokens <n>', 'budget: tokens, as agents report them', count);
}

/** A flag replaces that one limit, and leaves the others. */
export function withBudget<Terms extends object>(
  terms: Terms & { budget?: Budget },
  { maxSteps, maxCost, maxTokens }: Budget,
): Terms & { budget?: Budget } {
  const given = Object.entries({ maxSteps, maxCost, maxTokens }).filter(([, limit]) => limit !== undefined);
  return given.length === 0 ? terms : { ...terms, budget: { ...terms.budget, ...Object.fromEntries(given) } };
}
