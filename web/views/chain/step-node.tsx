import type { VNode } from 'preact';
import { useDirectory } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { lookOf } from '../../ui/status.js';
import { NODE, type Point } from './geometry.js';
import { countsLabel, type ShownStep, shownStatus, statusLabel } from './steps.js';

const TAIL_CHARS = 5;

interface Props {
  step: ShownStep;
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
  const tags = [
    step.for_each !== undefined && 'fan-out',
    step.repeat && 'repeat',
    step.group && step.for_each === undefined && 'group',
    step.kind === 'review' && 'review',
    step.action !== undefined && 'gate',
    step.kept && 'kept',
  ].filter(Boolean);
  const counts = step.counts && countsLabel(step.counts);
  const agent = step.status === 'pending' || status === 'in_progress' ? undefined : names.get(step.assigned_to ?? '');
  return (
    <button
      type="button"
      class={['step-node', tone, ...tags, step.children && 'parent', props.isDimmed && 'dimmed']
        .filter(Boolean)
        .join(' ')}
      style={{ ...NODE, transform: `translate(${x - NODE.width / 2}px, ${y - NODE.height / 2}px) scale(${scale})` }}
      title={name}
      aria-label={[name, ...tags, statusLabel(status), ...(counts ? [counts] : [])].join(', ')}
      aria-expanded={props.isOpen}
      tabIndex={props.isTabStop ? 0 : -1}
      onClick={props.onOpen}
      onFocus={({ currentTarget }) => currentTarget.matches(':focus-visible') && props.onKeyboardFocus()}
    >
      <span class="mark">{mark}</span>
      <Name name={name} />
      <small>
        {counts ?? statusLabel(status)}
        {agent !== undefined && <bdi> · {agent}</bdi>}
      </small>
      {tags.length > 0 && <span class="tag">{tags.join(' · ')}</span>}
    </button>
  );
}
