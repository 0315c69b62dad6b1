/** A chain's steps as a tree, for the terminal and the dashboard. It imports only types, to stay out of the page's bundle. */
import type { Step } from '../operations/shapes.js';

export type TreeStep = Pick<Step, 'step_id' | 'status' | 'parent'>;

/** How far the items of a fan-out have come. */
export interface ItemCounts {
  total: number;
  done: number;
  /** For any cause. They do not count as done. */
  skipped: number;
  /** Steps that agents hold, at any depth. */
  running: number;
  /** Steps that are out of retries or rejected, at any depth. */
  failed: string[];
  /** The items that are or contain such a step. */
  failedItems: number;
}

const hasFailed = ({ status }: TreeStep): boolean => status === 'failed' || status === 'rejected';

export class StepTree<One extends TreeStep> {
  readonly #children = new Map<string | undefined, One[]>();

  constructor(steps: Iterable<One>) {
    for (const step of steps) {
      const siblings = this.#children.get(step.parent);
      if (siblings) siblings.push(step);
      else this.#children.set(step.parent, [step]);
    }
  }

  /** With no step, those of the plan itself. */
  childrenOf(step?: Pick<Step, 'step_id'>): readonly One[] {
    return this.#children.get(step?.step_id) ?? [];
  }

  /** Each after its parent. */
  descendantsOf(step: Pick<Step, 'step_id'>): One[] {
    return this.childrenOf(step).flatMap((child) => [child, ...this.descendantsOf(child)]);
  }

  /** A step shows as executing while its children run, though no agent holds it. */
  isWithAgent(step: One): boolean {
    return (step.status === 'claimed' || step.status === 'executing') && !this.#children.has(step.step_id);
  }

  countsOf(step: One): ItemCounts {
    const items = this.childrenOf(step);
    const inside = this.descendantsOf(step);
    const skipped = items.filter(({ status }) => status === 'skipped').length;
    return {
      total: items.length,
      done: items.filter(({ status }) => status === 'completed').length,
      skipped,
      running: inside.filter((one) => this.isWithAgent(one)).length,
      failed: inside.filter(hasFailed).map(({ step_id }) => step_id),
      failedItems: items.filter((item) => hasFailed(item) || this.descendantsOf(item).some(hasFailed)).length,
    };
  }
}
