import type { Verification } from './history.js';

/** The guarantees, then `Order` for the plan's own demands and `Intact` for a history that is damaged or malformed. */
export type Guarantee = 'Exclusive' | 'Final' | 'Attributable' | 'Independent' | 'Gated' | 'Order' | 'Intact';

/** Reports a problem in the commit at hand. `Unchecked` is for what only a later release can judge. */
export type Report = (guarantee: Guarantee | 'Unchecked', fault: string, step?: string) => void;

export const MAX_PROBLEMS_LISTED = 100;
const MAX_QUOTED_CHARS = 200;

/** For text that a stranger wrote, which must neither flood nor steer a terminal. */
export function brief(text: string): string {
  const short = text.length > MAX_QUOTED_CHARS ? `${text.slice(0, MAX_QUOTED_CHARS)}…` : text;
  return short.replace(/\p{Cc}+/gu, ' ').toWellFormed();
}

export const quote = (text: string): string => `"${brief(text)}"`;

export class Problems {
  readonly #listed = new Set<string>();
  #unlisted = 0;
  #hasFault = false;
  #isUnchecked = false;

  at(seq: number): Report {
    return (guarantee, fault, step) => {
      // What follows from something that was not understood proves nothing.
      if (this.#isUnchecked) return;
      if (guarantee === 'Unchecked') this.#isUnchecked = true;
      else this.#hasFault = true;
      if (this.#listed.size === MAX_PROBLEMS_LISTED) this.#unlisted++;
      else
        this.#listed.add(`${guarantee}: commit ${seq}${step === undefined ? '' : `, step ${quote(step)}`}: ${fault}.`);
    };
  }

  get verification(): Verification {
    const problems = [...this.#listed, ...(this.#unlisted > 0 ? [`…and ${this.#unlisted} more.`] : [])];
    return { ok: problems.length === 0, problems, ...(this.#isUnchecked && !this.#hasFault && { inconclusive: true }) };
  }
}
