import { MEASURES, type Measure, type Usage } from '../../protocol/intents.js';

/** Running totals of reported usage. A measure is unset in `spent` until it has been reported. */
export interface Meter {
  readonly spent: { [M in Measure]?: number };
  /** How many attempts have reported each measure. */
  readonly reports: Record<Measure, number>;
}

export function addUsage({ spent, reports }: Meter, usage: Usage): void {
  for (const measure of MEASURES) {
    const amount = usage[measure];
    if (amount === undefined) continue;
    spent[measure] = (spent[measure] ?? 0) + amount;
    reports[measure]++;
  }
}
