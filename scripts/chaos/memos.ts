/** Every memo that a client has offered, so that one which a node serves and nobody wrote for that step is noticed. */
import type { Chain, StepInput } from '../../src/operations/shapes.js';

export const MEMO_PREFIX = 'Result ';

export class Memos {
  /** The chain and step of each. */
  readonly #places = new Map<string, string>();

  constructor(private readonly violations: string[]) {}

  offer(chain: string, step: string): string {
    const memo = `${MEMO_PREFIX}${this.#places.size + 1}.`;
    this.#places.set(memo, `${chain} ${step}`);
    return memo;
  }

  checkChain({ chain_id, steps }: Chain): void {
    for (const { step_id, result } of steps) if (result) this.#check(chain_id, step_id, result.memo);
  }

  checkInputs(chain: string, inputs: readonly StepInput[]): void {
    for (const { step_id, memo } of inputs.flatMap((input) => [input, ...(input.subjects ?? [])]))
      this.#check(chain, step_id, memo);
  }

  #check(chain: string, step: string, memo: string): void {
    if (this.#places.get(memo) !== `${chain} ${step}`)
      this.violations.push(
        `${JSON.stringify(memo)} was served for "${step}" of ${chain}, and nobody wrote that there.`,
      );
  }
}
