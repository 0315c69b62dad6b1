import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Step } from '../../../src/operations/shapes.js';
import { spentText } from '../../../src/views/spent-text.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Result } from '../../ui/result.js';
import { Status } from '../../ui/status.js';
import { Children } from './children.js';
import { RetryOrSkip } from './controls.js';
import { Flow } from './flow.js';
import { Attempts, Reviews } from './history.js';
import type { LiveChain } from './live-chain.js';
import { Output } from './output.js';
import { ReviewForm } from './review-form.js';
import { Signers } from './signers.js';
import { StepList } from './step-list.js';
import { isStuck, parentsOf, type ShownStep, shownStatus } from './steps.js';
import type { Review } from './use-review.js';

interface Props {
  chain: LiveChain;
  step: ShownStep;
  review: Review;
  mayControl: boolean;
  onOpen(stepId: string): void;
  onShowInside(): void;
  onClose(): void;
}

function Waiting({ step: { waiting, reason } }: { step: Step }): VNode | null {
  if (waiting?.reason === 'approval' || waiting?.reason === 'question') {
    return (
      <p class="note wait">
        It waits for {waiting.reason === 'approval' ? 'approval' : 'an answer'}. <Link href="/">Open the inbox</Link>
      </p>
    );
  }
  // The daemon's own message for this ends in a shell command, which is of no use on a page.
  if (waiting?.reason === 'escalated') return <p class="note bad">It {spelt(reason ?? 'is out of retries')}</p>;
  const text = waiting?.detail ?? reason;
  if (text === undefined) return null;
  const isRoutine = waiting && ['dependencies', 'review', 'no_free_agent'].includes(waiting.reason);
  return <p class={isRoutine ? 'note' : 'note wait'}>{spelt(text)}</p>;
}

export function StepPanel({ chain, step, review, mayControl, onOpen, onShowInside, onClose }: Props): VNode {
  const { step_id, kind, action, requirements, result, history } = step;
  const { chain_id, steps, places } = chain;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);

  const related = useMemo(() => {
    const where = (test: (other: Step) => boolean): number[] => steps.flatMap((other, at) => (test(other) ? at : []));
    return {
      parents: parentsOf(step).flatMap((id) => places.get(id) ?? []),
      inside: where(({ parent }) => parent === step_id),
      children: where(({ depends_on }) => depends_on.includes(step_id)),
      reviews: where(({ reviews = [] }) => reviews.includes(step_id)),
    };
  }, [places, step_id]);
  const stepsAt = (all: number[]): Step[] => all.map((at) => steps[at] as Step);
  const neighbours = [
    ['Part of', step.parent === undefined ? [] : [places.get(step.parent) ?? 0]],
    ['Comes after', related.parents],
    ['Leads to', related.children],
  ] as const;

  return (
    <aside class="card step-panel" aria-label="Step" onKeyDown={({ key }) => key === 'Escape' && onClose()}>
      <header>
        <h2 ref={heading} tabIndex={-1}>
          {spelt(step_id)}
        </h2>
        <button type="button" class="chip" aria-label="Close" onClick={onClose}>
          ✕
        </button>
      </header>
      <p class="row">
        <Status status={shownStatus(step)} />
        <span class="muted">{kind}</span>
        {spentText(step) && <span class="muted">spent {spentText(step)}</span>}
        {action !== undefined && <span class="badge wait">action: {spelt(action)}</span>}
        {requirements?.capabilities?.length ? (
          <span class="muted">needs {spelt(requirements.capabilities.join(', '))}</span>
        ) : null}
      </p>
      {step.description !== '' && <Prose text={step.description} />}
      <Flow step={step} />
      <Waiting step={step} />
      {related.inside.length > 0 && (
        <Children step={step} steps={stepsAt(related.inside)} onOpen={onOpen} onShow={onShowInside} />
      )}
      {isStuck(step) && mayControl && chain.status !== 'cancelled' && (
        <RetryOrSkip chain_id={chain_id} step_id={step_id} />
      )}
      {kind === 'review' && <ReviewForm step={step} review={review} />}
      {result && (
        <>
          <h3>Result</h3>
          <Result result={result} />
        </>
      )}
      {step.attempts > 0 && <Output key={`${chain_id} ${step_id}`} chainId={chain_id} step={step} />}
      {related.reviews.length > 0 && <Reviews reviews={stepsAt(related.reviews)} onOpen={onOpen} />}
      {history.length > 0 && <Attempts history={history} />}
      <Signers chainId={chain_id} step={step} />
      {neighbours.map(
        ([label, all]) =>
          all.length > 0 && (
            <div key={label} class="row">
              <span class="muted">{label}</span>
              <StepList label={label} steps={stepsAt(all)} onOpen={onOpen} />
            </div>
          ),
      )}
    </aside>
  );
}
