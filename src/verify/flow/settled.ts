/** Which steps are over, along with all that they added. It follows a commit's decisions one at a time. */
import type { Step } from '../plan.js';
import { isDone } from '../records.js';
import type { Chain, Turn } from '../turn.js';
import type { Works } from '../works.js';

export class Settled {
  /** The moment of the last result that each needed. */
  readonly #steps = new Map<Step, number>();
  readonly #children = new Map<Step, { count: number; at: number }>();
  readonly #groups = new Map<ReadonlySet<Step>, number>();

  constructor(
    private readonly chain: Chain,
    private readonly works: Works,
  ) {}

  has(step: Step): boolean {
    return this.#steps.has(step);
  }

  wasBefore(step: Step, moment: number): boolean {
    return Math.max(this.#steps.get(step) ?? moment, this.#groups.get(step.group) ?? -1) < moment;
  }

  countUnder(parent: Step): number {
    return this.#children.get(parent)?.count ?? 0;
  }

  /** An item starts only once so many others have ended that it keeps to `max_parallel`. */
  hasItsTurn({ parent, index }: Step): boolean {
    const limit = parent?.form === 'fan_out' ? parent.spec.max_parallel : undefined;
    return !parent || limit === undefined || index - this.countUnder(parent) < limit;
  }

  /** Whether the step has completed, and the steps that its result gave have yet to be closed. */
  isExpanding({ id, form, spec, latest }: Step): boolean {
    const expands = form === 'agent' && spec.expands === true && this.chain.doc.step(id).status === 'completed';
    return expands && !latest.finish && !latest.stop;
  }

  /** A step about which the commit has decisions is not over until the last of them: see `note`. */
  begin(turn: Turn): void {
    for (const id of this.chain.doc.steps.changes.keys()) {
      const step = this.chain.plan.get(id);
      if (step && !turn.decidesOn(step)) this.note(step);
    }
  }

  note(step: Step): void {
    if (this.has(step) || !isDone(this.chain.doc.step(step.id).status)) return;
    const deliveredAt = this.works.standing(step)?.at ?? -1;
    this.#groups.set(step.group, Math.max(this.#groups.get(step.group) ?? -1, deliveredAt));
    if (this.isExpanding(step)) return;
    const at = Math.max(deliveredAt, this.#children.get(step)?.at ?? -1);
    this.#steps.set(step, at);
    if (!step.parent) return;
    const siblings = this.#children.get(step.parent) ?? { count: 0, at };
    this.#children.set(step.parent, { count: siblings.count + 1, at: Math.max(siblings.at, at) });
  }
}
