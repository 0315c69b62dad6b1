import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import { spelt } from '../../ui/prose.js';
import { lookOf } from '../../ui/status.js';
import { shownStatus, statusLabel } from './steps.js';

const AT_FIRST = 8;
const PER_CLICK = 100;

/** Steps to go to, of which there may be thousands. */
export function StepList({
  label,
  steps,
  onOpen,
}: {
  label: string;
  steps: Step[];
  onOpen(stepId: string): void;
}): VNode {
  const [shown, setShown] = useState(AT_FIRST);
  return (
    <ul class="step-list" aria-label={label}>
      {steps.slice(0, shown).map((step) => {
        const status = shownStatus(step);
        const { tone, mark } = lookOf(status);
        return (
          <li key={step.step_id}>
            <button
              type="button"
              class={`chip ${tone}`}
              title={statusLabel(status)}
              onClick={() => onOpen(step.step_id)}
            >
              <span class="mark" aria-hidden="true">
                {mark}
              </span>{' '}
              {spelt(step.step_id)}
            </button>
          </li>
        );
      })}
      {steps.length > shown && (
        <li>
          <button type="button" class="chip" onClick={() => setShown(shown + PER_CLICK)}>
            {(steps.length - shown).toLocaleString('en')} more…
          </button>
        </li>
      )}
    </ul>
  );
}
