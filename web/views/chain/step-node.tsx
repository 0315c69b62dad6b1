import type { VNode } from 'preact';
import { useId } from 'preact/hooks';
import { useDirectory } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { lookOf } from '../../ui/status.js';
import { NODE, type Point } from './geometry.js';
import { type ShownStep, shownStatus, statusLabel } from './steps.js';
import './step-node.css';

const TAIL_CHARS = 5;

interface Props {
  step: ShownStep;
  /** Shown in place of its status. */
  caption?: string;
  isPreview?: boolean;
  /** A step inside it has failed. */
  holdsFailure: boolean;
  /** On screen. */
  centre: Point;
  scale: number;
  isOpen: boolean;
  isDimmed: boolean;
  isTabStop: boolean;
  onOpen(): void;
  onUnfold?(): void;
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

/** Its face cuts long text short, so a button over it says the whole to a screen reader. */
export function StepNode({ step, caption, centre: [x, y], scale, onUnfold, ...props }: Props): VNode {
  const { names } = useDirectory();
  const id = useId();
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
  const agent = step.status === 'pending' || status === 'in_progress' ? undefined : names.get(step.assigned_to ?? '');
  const label = [name, ...tags, !props.isPreview && statusLabel(status), caption].filter(Boolean).join(', ');
  const placed = (left: number, top: number) => `translate(${left}px, ${top}px) scale(${scale})`;
  return (
    <>
      <div
        class={['step-node', tone, ...tags, onUnfold && 'parent', props.isDimmed && 'dimmed'].filter(Boolean).join(' ')}
        style={{ ...NODE, transform: placed(x - NODE.width / 2, y - NODE.height / 2) }}
      >
        <div class="face" aria-hidden="true">
          <span class="mark">{mark}</span>
          <Name name={name} />
          <small class={props.holdsFailure ? 'bad' : undefined}>
            {caption && status === 'skipped' && 'skipped: '}
            {caption ?? statusLabel(status)}
            {agent !== undefined && <bdi id={id}> · {agent}</bdi>}
          </small>
          {tags.length > 0 && <span class="tag">{tags.join(' · ')}</span>}
        </div>
        <button
          type="button"
          title={label}
          aria-label={label}
          aria-describedby={agent === undefined ? undefined : id}
          aria-expanded={props.isOpen}
          tabIndex={props.isTabStop ? 0 : -1}
          onClick={props.onOpen}
          onFocus={({ currentTarget }) => currentTarget.matches(':focus-visible') && props.onKeyboardFocus()}
        />
      </div>
      {onUnfold && (
        <button
          type="button"
          class="unfold"
          style={{ transform: placed(x + (scale * NODE.width) / 2, y + (scale * NODE.height) / 2) }}
          aria-label={`Unfold ${name}`}
          tabIndex={props.isTabStop ? 0 : -1}
          onClick={onUnfold}
        >
          Unfold
        </button>
      )}
    </>
  );
}
