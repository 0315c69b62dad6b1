import type { VNode } from 'preact';
import type { Step } from '../../../src/operations/shapes.js';
import { describeCounts } from './caption.js';
import { StepList } from './step-list.js';
import { isDone, isHeld, isStuck, type ShownStep } from './steps.js';

interface Props {
  step: ShownStep;
  steps: Step[];
  onOpen(stepId: string): void;
  onShow(): void;
}

/** Of thousands of items, those that need a person come first, and then those under way. */
const urgencyOf = (step: Step): number => (isStuck(step) ? 0 : isHeld(step) ? 1 : isDone(step) ? 3 : 2);

export function Children({ step: { counts }, steps, onOpen, onShow }: Props): VNode {
  return (
    <>
      <h3>{counts ? `Items: ${describeCounts(counts)}` : 'Steps inside'}</h3>
      <StepList
        label="Steps inside"
        steps={counts ? steps.toSorted((a, b) => urgencyOf(a) - urgencyOf(b)) : steps}
        onOpen={onOpen}
      />
      <button type="button" onClick={onShow}>
        Show them in the graph
      </button>
    </>
  );
}
