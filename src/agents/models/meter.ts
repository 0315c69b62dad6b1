import type { Usage } from '../../rules/mission/reflection.js';
import type { CheckedSettings } from './settings.js';
import type { Tokens } from './usage.js';

/** Adds up what the requests of one step, plan or reflection have used. */
export class Meter {
  #input = 0;
  #output = 0;

  constructor(private readonly prices: CheckedSettings['prices']) {}

  add({ input, output }: Tokens): void {
    this.#input += input;
    this.#output += output;
  }

  get usage(): Usage {
    const tokens = Math.ceil(this.#input + this.#output);
    if (tokens === 0) return {};
    if (!this.prices) return { tokens };
    return { tokens, cost: (this.#input * this.prices.input + this.#output * this.prices.output) / 1e6 };
  }
}
