/** Asks for more, for the chains that this node leads and that have stopped at their own budgets. */
import type { DocId } from '../../protocol/ids.js';
import { askAtBudget } from '../../rules/chain/budget.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Batch } from './batch.js';

export class ChainBudgets {
  /** Chains with a budget that have changed, or that wait for late reports. */
  readonly #toCheck = new Set<DocId>();
  readonly #reportsDue: Timer;

  constructor(
    ready: Ready,
    private readonly led: (id: DocId) => ChainDoc | undefined,
  ) {
    this.#reportsDue = ready.timer();
  }

  changed({ id, draft }: ChainDoc): void {
    if (draft.header.budget) this.#toCheck.add(id);
  }

  /** Returns whether a wait for reports has run out. */
  tick(): boolean {
    return this.#reportsDue.fires();
  }

  check(batch: Batch): void {
    for (const id of this.#toCheck) {
      const doc = this.led(id);
      const next = doc && !doc.state.isAbandoned ? askAtBudget(doc.draft, batch.now) : undefined;
      if (typeof next === 'number') {
        this.#reportsDue.within(next - batch.now);
        continue;
      }
      this.#toCheck.delete(id);
      if (doc && next) batch.record(doc, [next]);
    }
  }
}
