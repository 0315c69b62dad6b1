/** The line under a step's name in the graph. */
import type { Step } from '../../../src/operations/shapes.js';
import { counted } from '../../../src/protocol/counted.js';
import type { ItemCounts, StepTree } from '../../../src/views/step-tree.js';
import { spelt } from '../../ui/prose.js';

const CAPTION_CHARS = 200;

const number = (count: number): string => count.toLocaleString('en');
const runsIf = (condition: string): string => `runs if ${spelt(condition.slice(0, CAPTION_CHARS))}`;

/** Such as "9 of 12 done, 1 failed, 2 skipped". */
export function describeCounts({ total, done, skipped, failedItems }: ItemCounts): string {
  return [
    `${number(done)} of ${number(total)} done`,
    failedItems > 0 && `${number(failedItems)} failed`,
    skipped > 0 && `${number(skipped)} skipped`,
  ]
    .filter(Boolean)
    .join(', ');
}

/** How far the steps inside it have come, or the condition that it waits on or was skipped by. */
export function captionOf(step: Step, tree: StepTree<Step>): string | undefined {
  const { status, when, for_each, repeat, reason } = step;
  const inside = tree.childrenOf(step).length;
  if (inside > 0 && repeat && for_each === undefined) {
    const { failedItems } = tree.countsOf(step);
    return `round ${number(inside)} of ${number(repeat.max)}${failedItems > 0 ? ' failed' : ''}`;
  }
  if (inside > 0) return describeCounts(tree.countsOf(step));
  if (for_each !== undefined) return status === 'completed' ? 'no items' : undefined;
  if (when === undefined) return undefined;
  // A step with a condition may also be skipped by a denial, or with the steps that it follows.
  if (status === 'skipped') return reason?.startsWith('its condition is false') ? runsIf(when) : undefined;
  return step.waiting?.reason === 'dependencies' ? runsIf(when) : undefined;
}

/** For a step that has not been summoned. */
export function plannedCaptionOf({ for_each, repeat, when, wait_for, description }: Step): string {
  const facts = [
    for_each !== undefined &&
      (Array.isArray(for_each) ? counted(for_each.length, 'item') : `for each of ${spelt(for_each)}`),
    repeat && `up to ${counted(repeat.max, 'round')}`,
    when !== undefined && runsIf(when),
    wait_for !== undefined && `waits for ${spelt(wait_for)}`,
  ];
  return facts.filter(Boolean).join(', ') || spelt(description.slice(0, CAPTION_CHARS));
}
