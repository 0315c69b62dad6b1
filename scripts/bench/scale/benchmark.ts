/** What a scale benchmark is. Each file beside this one exports one, and `index.ts` names it. */

export interface ScaleContext {
  /** Empty, on disk, and removed afterwards. */
  folder: string;
  /** Aborts on Ctrl-C. Stop what you started before returning or throwing. */
  signal: AbortSignal;
  /** Multiplies the benchmark's sizes: 1 is the size its targets are set for, and `--size 0.1` a quick trial. */
  size: number;
  /** Says how the work was made, or how far it has come. Stays out of `--json`. */
  log(line: string): void;
}

export interface Figure {
  name: string;
  value: number;
  unit: string;
  /** The runner works out whether it is met. A figure without one is there to explain the others. */
  target?: { atMost: number } | { atLeast: number };
}

export type ScaleBenchmark = (context: ScaleContext) => Promise<Figure[]>;
