import type { Usage } from '../../rules/mission/reflection.js';
import type { CheckedSettings } from './settings.js';
import type { Tokens } from './usage.js';

/** Adds up what the requests of one step, plan or reflection have used. */
export class Meter {
  #total: Tokens | undefined;

  constructor(private readonly prices: CheckedSettings['prices']) {}

  add({ input, output }: Tokens): void {
    this.#total = { input: input + (this.#total?.input ?? 0), output: output + (this.#total?.output ?? 0) };
  }

  /** Empty if no usage is known. A budget treats that differently from zero usage. */
  get usage(): Usage {
    if (!this.#total) return {};
    const { input, output } = this.#total;
    const tokens = Math.ceil(input + output);
    if (!this.prices) return { tokens };
    return { tokens, cost: (input * this.prices.input + output * this.prices.output) / 1e6 };
  }
}
