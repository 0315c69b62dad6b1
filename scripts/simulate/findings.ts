import { SocietyError } from '../../src/errors.js';
import type { Scheduler } from '../../test/sim/scheduler.js';

export type Totals = Record<string, number>;

export interface Outcome {
  readonly seed: number;
  /** The first guarantee that was broken. What follows from it says little more. */
  readonly violation?: string;
  readonly totals: Totals;
}

export function addTo(sum: Totals, totals: Totals): void {
  for (const [name, count] of Object.entries(totals)) sum[name] = (sum[name] ?? 0) + count;
}

/** What happened in one run, and what should not have. */
export class Findings {
  readonly totals: Totals = {};
  violation: string | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly trace?: (line: string) => void,
  ) {}

  count(name: string, times = 1): void {
    addTo(this.totals, { [name]: times });
  }

  tell(what: string): void {
    this.trace?.(`${String(this.scheduler.nowMs).padStart(7)} ms  ${what}`);
  }

  violate(what: string): void {
    this.violation ??= `${what} (at ${this.scheduler.nowMs} ms)`;
  }

  readonly threw = (error: unknown): void =>
    this.violate(`Unexpected: ${error instanceof Error ? error.stack : error}`);

  /** A caller may be too late, or find the node closed. Anything but a named refusal is a bug. */
  readonly unlessRefused = (error: unknown): undefined => {
    if (!(error instanceof SocietyError) || error.code === 'internal') this.threw(error);
  };
}
