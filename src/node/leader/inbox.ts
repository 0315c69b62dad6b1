import type { Act } from '../../protocol/act.js';
import type { Hash } from '../../protocol/codec.js';
import { BOUNDS } from '../../protocol/limits.js';
import { ByteBudget } from '../shared/byte-budget.js';
import type { Checked } from './result-check.js';

export interface Waiting {
  readonly act: Act;
  readonly checked?: Checked;
}

const weightOf = ({ signed }: Act): number => Math.max(BOUNDS.minActBytes, signed.body.length);

/** The acts that wait for the next batch, or for a task. What does not fit is dropped, and its sender tries again. */
export class Inbox {
  readonly #waiting = new Map<Hash, Waiting>();
  readonly #deferred = new Set<Hash>();
  readonly #budget = new ByteBudget(BOUNDS.waitingActBytesPerAgent, BOUNDS.waitingActBytes);

  get size(): number {
    return this.#waiting.size;
  }

  /** Returns whether the act is new, and had room. */
  add(act: Act, checked?: Checked): boolean {
    if (this.#waiting.has(act.id) || this.#deferred.has(act.id)) return false;
    if (!this.#budget.hold(act.by, weightOf(act))) return false;
    this.#waiting.set(act.id, { act, checked });
    return true;
  }

  take(isDecidable: (act: Act) => boolean): Waiting[] {
    const taken = [...this.#waiting.values()].filter(({ act }) => isDecidable(act));
    for (const { act } of taken) {
      this.#waiting.delete(act.id);
      this.#budget.release(act.by, weightOf(act));
    }
    return taken;
  }

  /** Keeps the place of an act that has just been taken, until its task ends. */
  defer(act: Act): void {
    this.#budget.force(act.by, weightOf(act));
    this.#deferred.add(act.id);
  }

  resume(act: Act, checked: Checked | undefined): void {
    this.#deferred.delete(act.id);
    this.#budget.release(act.by, weightOf(act));
    if (checked) this.add(act, checked);
  }
}
