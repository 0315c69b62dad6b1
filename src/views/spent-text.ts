/** Spending in words, for the terminal and the dashboard. It imports little, to keep the page's bundle small. */
import type { MissionInfo } from '../operations/missions.js';
import type { ChainSummary, Limits } from '../operations/shapes.js';
import { counted } from '../protocol/counted.js';

/** A daemon that is still running an earlier release sends neither. */
type Reported = Partial<Pick<ChainSummary, 'spent' | 'unreported'>>;

/** An amount above zero never shows as zero. */
export function money(dollars: number): string {
  const isTiny = dollars > 0 && dollars < 0.0001;
  const digits = isTiny ? { maximumSignificantDigits: 1 } : { minimumFractionDigits: 2, maximumFractionDigits: 4 };
  return `$${dollars.toLocaleString('en', digits)}`;
}

/** Such as `$0.12, 3,400 tokens`. Undefined if nothing was reported. */
export function spentText({ spent, unreported }: Reported): string | undefined {
  const { cost = null, tokens = null } = spent ?? {};
  if (cost === null && tokens === null) return undefined;
  const atLeast = (missing = 0): string => (missing > 0 ? 'at least ' : '');
  return [
    cost === null ? 'cost unknown' : atLeast(unreported?.cost) + money(cost),
    ...(tokens === null ? [] : [atLeast(unreported?.tokens) + counted(tokens, 'token')]),
  ].join(', ');
}

export const describeSpending = (spent: MissionInfo['spent']): string =>
  `${counted(spent.steps, 'step')}, ${spentText({ spent }) ?? 'cost unknown'}`;

export function describeLimits({ steps, cost, tokens }: Limits): string[] {
  const missing = (unreported: number): string =>
    unreported > 0 ? `; ${counted(unreported, 'attempt')} reported none` : '';
  return [
    steps && `${counted(steps.limit, 'step')}, ${steps.left.toLocaleString('en')} left`,
    cost && `${money(cost.limit)}, ${money(cost.left)} left${missing(cost.unreported)}`,
    tokens &&
      `${counted(tokens.limit, 'token')}, ${tokens.left.toLocaleString('en')} left${missing(tokens.unreported)}`,
  ].flatMap((line) => line ?? []);
}
