/** Totals of reported usage. A measure is unset until it has been reported. */
import { MEASURES, type Measure, type Usage } from '../../protocol/intents.js';
import type { Spending, SupersededUsage, Tally } from './records.js';

export const NO_ATTEMPTS: Tally = { sum: 0, reported: 0, unreported: 0 };

const sum = (a: number | undefined, b: number | undefined): number | undefined =>
  a === undefined && b === undefined ? undefined : (a ?? 0) + (b ?? 0);

/** To a billionth, which drops the floating-point error in sums of prices such as 0.1. */
export const rounded = (amount: number): number => Number(amount.toFixed(9));

export const hasUsage = ({ cost, tokens }: Usage): boolean => (cost ?? tokens) !== undefined;

export const addUsage = (a: Usage = {}, b: Usage = {}): Usage => ({
  cost: sum(a.cost, b.cost),
  tokens: sum(a.tokens, b.tokens),
});

export function plus(a: Spending, b: Usage & { steps?: number }): Spending {
  return { steps: a.steps + (b.steps ?? 0), ...addUsage(a, b) };
}

/** As operations show it: `null` is unknown. */
export type Spent = Record<Measure, number | null>;

export const spentOf = ({ cost, tokens }: Usage = {}): Spent => ({
  cost: cost === undefined ? null : rounded(cost),
  tokens: tokens ?? null,
});

export class Meter {
  spent: Usage = {};
  /** How many attempts have reported each measure. */
  readonly reports: Record<Measure, number> = { cost: 0, tokens: 0 };

  add(usage: Usage): void {
    this.spent = addUsage(this.spent, usage);
    for (const measure of MEASURES) if (usage[measure] !== undefined) this.reports[measure]++;
  }

  /** For a tally that counts these attempts as unreported. */
  settle({ sum, reported, unreported }: Tally, measure: Measure): Tally {
    return {
      sum: sum + (this.spent[measure] ?? 0),
      reported: reported + this.reports[measure],
      unreported: Math.max(0, unreported - this.reports[measure]),
    };
  }
}

export interface LateEntry extends Usage {
  readonly step: string;
  /** Whether it is for an attempt of this branch of the log. */
  readonly isReport: boolean;
  /** Of a report, as its table has it. */
  readonly key?: string;
}

/** The usage in a log that no result carries. */
export class LateUsage {
  /** The keys of the reports. */
  readonly reported = new Set<string>();
  readonly reports = new Meter();
  readonly superseded = new Map<string, SupersededUsage>();
  spent: Usage = {};
  readonly #byCycle = new Map<number | undefined, LateEntry[]>();

  /** With no cycle, those of a chain that has a log of its own. */
  entriesOf(cycle?: number): readonly LateEntry[] {
    return this.#byCycle.get(cycle) ?? [];
  }

  addReport(key: string, { cost, tokens }: Usage, step: string, cycle?: number): void {
    if (this.reported.has(key)) return;
    this.reported.add(key);
    this.reports.add({ cost, tokens });
    this.#add(cycle, { step, cost, tokens, isReport: true, key });
  }

  addSuperseded(act: string, record: SupersededUsage): void {
    if (this.superseded.has(act)) return;
    this.superseded.set(act, record);
    this.#add(record.cycle, { ...record, isReport: false });
  }

  #add(cycle: number | undefined, entry: LateEntry): void {
    this.spent = addUsage(this.spent, entry);
    const entries = this.#byCycle.get(cycle);
    if (entries) entries.push(entry);
    else this.#byCycle.set(cycle, [entry]);
  }
}
