export type Cancel = () => void;

export interface Time {
  /** Wall time in epoch milliseconds. It can jump either way. */
  now(): number;
  /** Milliseconds from an arbitrary start. It never goes back, and may stand still while the machine sleeps. */
  monotonic(): number;
}

export interface Clock extends Time {
  /** Never early, however long the delay. A delay of 0 runs as soon as pending I/O has been handled. */
  after(delayMs: number, task: () => void): Cancel;
}
