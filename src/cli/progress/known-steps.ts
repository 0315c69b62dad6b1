/** What a follower knows of a chain's steps, from events and from reading the chain. */

import type { EventOf } from '../../operations/events.js';
import type { Chain } from '../../operations/shapes.js';
import type { StepStatus } from '../../rules/chain/records.js';
import { StepTree } from '../../views/step-tree.js';
import { countsText } from '../terminal/values-view.js';

export type StepChange = Omit<EventOf<'step'>, 'type' | 'room_id' | 'chain_id'>;

/** Each step of a chain, as the event that would announce it. */
export function changesOf({ steps }: Chain): StepChange[] {
  const tree = new StepTree(steps);
  return steps.map((step) => {
    const { step_id, status, assigned_to, attempts, reason, parent, for_each } = step;
    const children = tree.childrenOf(step).length || undefined;
    return { step_id, status, assigned_to, attempts, reason, parent, children, fan_out: for_each !== undefined };
  });
}

export class KnownSteps {
  readonly #steps = new Map<string, StepChange>();
  /** For each step inside a fan-out, the outermost one. */
  readonly #folds = new Map<string, string>();
  #tree: StepTree<StepChange> | undefined;
  #planned = 0;
  #added = 0;

  /** No event announces a child until it moves, so this may be more than are known by ID. */
  get total(): number {
    return this.#planned + this.#added;
  }

  /** How many lines the chain takes with its fan-outs folded. */
  get unfolded(): number {
    return this.#steps.size - this.#folds.size;
  }

  get(id: string): StepChange | undefined {
    return this.#steps.get(id);
  }

  foldOf(id: string): string | undefined {
    return this.#folds.get(id);
  }

  set(change: StepChange): void {
    const { step_id, parent, children = 0 } = change;
    const before = this.#steps.get(step_id);
    if (!before && parent === undefined) this.#planned++;
    this.#added += children - (before?.children ?? 0);
    const fold = parent && (this.#folds.get(parent) ?? (this.#steps.get(parent)?.fan_out && parent));
    if (fold) this.#folds.set(step_id, fold);
    this.#steps.set(step_id, change);
    this.#tree = undefined;
  }

  get #current(): StepTree<StepChange> {
    this.#tree ??= new StepTree(this.#steps.values());
    return this.#tree;
  }

  /** The steps outside every fan-out, each after its parent. */
  rows(parent?: StepChange): StepChange[] {
    return this.#current.childrenOf(parent).flatMap((step) => (step.fan_out ? step : [step, ...this.rows(step)]));
  }

  /** Empty unless the step is a fan-out that has begun. */
  countsOf(step: StepChange): string {
    if (!step.fan_out || !(step.children || step.status === 'completed')) return '';
    return countsText({ ...this.#current.countsOf(step), total: step.children ?? 0 });
  }

  /** A fan-out's end may be heard of before that of its last items. */
  isAheadOfItems(step: StepChange): boolean {
    if (!step.fan_out || step.status !== 'completed') return false;
    const { done, skipped } = this.#current.countsOf(step);
    return done + skipped < (step.children ?? 0);
  }

  /** One for each step of the chain. A step that waits for its children is with no agent, and counts as pending. */
  statuses(): { status: StepStatus }[] {
    const pending = { status: 'pending' } as const;
    const known = [...this.#steps.values()].map((step) =>
      step.children && step.status === 'executing' ? pending : step,
    );
    return [...known, ...Array.from({ length: this.total - known.length }, () => pending)];
  }
}
