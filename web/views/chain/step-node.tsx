import type { VNode } from 'preact';
import type { Step } from '../../../src/operations/shapes.js';
import { useDirectory } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { lookOf } from '../../ui/status.js';
import { NODE, type Point } from './geometry.js';
import { shownStatus, statusLabel } from './steps.js';

const TAIL_CHARS = 5;

interface Props {
  step: Step;
  /** On screen. */
  centre: Point;
  scale: number;
  isOpen: boolean;
  isDimmed: boolean;
  isTabStop: boolean;
  onOpen(): void;
  onKeyboardFocus(): void;
}

/** Generated IDs differ at the end, so a long one is cut in the middle. */
function Name({ name }: { name: string }): VNode {
  const characters = [...name];
  return (
    <strong>
      <span>{characters.slice(0, -TAIL_CHARS).join('')}</span>
      {characters.slice(-TAIL_CHARS).join('')}
    </strong>
  );
}

export function StepNode({ step, centre: [x, y], scale, ...props }: Props): VNode {
  const { names } = useDirectory();
  const status = shownStatus(step);
  const { tone, mark } = lookOf(status);
  const name = spelt(step.step_id);
  const tags = [step.kind === 'review' && 'review', step.action !== undefined && 'gate'].filter(Boolean);
  const agent = step.status === 'pending' ? undefined : names.get(step.assigned_to ?? '');
  return (
    <button
      type="button"
      class={['step-node', tone, ...tags, props.isDimmed && 'dimmed'].filter(Boolean).join(' ')}
      style={{ ...NODE, transform: `translate(${x - NODE.width / 2}px, ${y - NODE.height / 2}px) scale(${scale})` }}
      title={name}
      aria-label={[name, ...tags, statusLabel(status)].join(', ')}
      aria-expanded={props.isOpen}
      tabIndex={props.isTabStop ? 0 : -1}
      onClick={props.onOpen}
      onFocus={({ currentTarget }) => currentTarget.matches(':focus-visible') && props.onKeyboardFocus()}
    >
      <span class="mark">{mark}</span>
      <Name name={name} />
      <small>
        {statusLabel(status)}
        {agent !== undefined && <bdi> · {agent}</bdi>}
      </small>
      {tags.length > 0 && <span class="tag">{tags.join(' · ')}</span>}
    </button>
  );
}
