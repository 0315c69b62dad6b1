import { SocietyError } from '../../src/errors.js';
import { INJECTED } from '../../test/sim/injection.js';
import type { Scheduler } from '../../test/sim/scheduler.js';

export type Totals = Record<string, number>;

export interface Outcome {
  readonly seed: number;
  /** The first guarantee that was broken. Later violations usually follow from it. */
  readonly violation?: string;
  readonly totals: Totals;
}

export function addTo(sum: Totals, totals: Totals): void {
  for (const [name, count] of Object.entries(totals)) sum[name] = (sum[name] ?? 0) + count;
}

/** What happened in one run, and what should not have. */
export class Recorder {
  readonly totals: Totals = {};
  violation: string | undefined;

  constructor(
    private readonly scheduler: Scheduler,
    private readonly print?: (line: string) => void,
  ) {}

  count(name: string, times = 1): void {
    addTo(this.totals, { [name]: times });
  }

  trace(what: string): void {
    this.print?.(`${String(this.scheduler.nowMs).padStart(7)} ms  ${what}`);
  }

  violate(what: string): void {
    this.violation ??= `${what} (at ${this.scheduler.nowMs} ms)`;
  }

  readonly threw = (error: unknown): void =>
    this.violate(`Unexpected: ${error instanceof Error ? error.stack : error}`);

  /** A caller may be too late, or find the node closed. Any other error is a bug, unless it is the injected one. */
  readonly unlessRefused = (error: unknown): undefined => {
    const isExpected = error instanceof SocietyError && (error.code !== 'internal' || error.message.includes(INJECTED));
    if (!isExpected) this.threw(error);
  };
}
