/**
 * Bounds work by counting it, since a time limit would give each machine its own answer. A unit is about one value
 * visited. What is charged must never depend on what happens to be cached.
 */

const CHARS_PER_UNIT = 8;

class OverLimit extends Error {}

class OverSharedLimit extends Error {}

/** What is left for all meters together, while `withSharedLimit` runs. */
let sharedUnits = Number.POSITIVE_INFINITY;

/** For synchronous work on many schemas and expressions, each of which may keep to its own limit. */
export function withSharedLimit<T>(limit: number, work: () => T, instead: () => T): T {
  sharedUnits = limit;
  try {
    return work();
  } catch (error) {
    if (error instanceof OverSharedLimit) return instead();
    throw error;
  } finally {
    sharedUnits = Number.POSITIVE_INFINITY;
  }
}

export class Meter {
  readonly #limit: number;
  #spent = 0;
  #paidFor: Set<string> | undefined;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get spent(): number {
    return Math.min(this.#spent, this.#limit);
  }

  /** Call it before the work, wherever the amount is known by then. */
  spend(units: number): void {
    this.#spent += units;
    sharedUnits -= units;
    if (sharedUnits < 0) throw new OverSharedLimit();
    if (this.#spent > this.#limit) throw new OverLimit();
  }

  /** For one pass of the engine's own over this many characters. */
  spendOnText(chars: number): void {
    this.spend(Math.floor(chars / CHARS_PER_UNIT));
  }

  spendOnce(key: string, units: number): void {
    this.#paidFor ??= new Set();
    if (this.#paidFor.has(key)) return;
    this.#paidFor.add(key);
    this.spend(units);
  }

  /** What `work` returns, or what `instead` does if the work passes the limit. */
  run<T>(work: () => T, instead: () => T): T {
    try {
      return work();
    } catch (error) {
      if (error instanceof OverLimit) return instead();
      throw error;
    }
  }
}
