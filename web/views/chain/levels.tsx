import type { VNode } from 'preact';
import type { Step } from '../../../src/operations/shapes.js';
import { spelt } from '../../ui/prose.js';

interface Props {
  /** The step whose children the graph shows. */
  parentId: string;
  stepOf(id?: string): Step | undefined;
  onShow(parentId?: string): void;
}

/** The way back out, from the inside of a step to the plan's own steps. */
export function Levels({ parentId, stepOf, onShow }: Props): VNode {
  const outer: (string | undefined)[] = [];
  for (let step = stepOf(parentId); step; step = stepOf(step.parent)) outer.unshift(step.parent);
  return (
    <p class="row levels">
      {outer.map((id) => (
        <span key={id}>
          <button type="button" class="chip" onClick={() => onShow(id)}>
            {id === undefined ? 'Whole plan' : spelt(id)}
          </button>{' '}
          ›
        </span>
      ))}
      <span>
        Inside <strong>{spelt(parentId)}</strong>
      </span>
    </p>
  );
}
