import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Step } from '../../../src/operations/shapes.js';
import { spentText } from '../../../src/views/spent-text.js';
import { useQuery } from '../../api/query.js';
import { Actions } from '../../ui/actions.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Result } from '../../ui/result.js';
import { Status } from '../../ui/status.js';
import { QuestionCard } from '../approvals/question.js';
import { openForm } from './chain-actions.js';
import { Children } from './children.js';
import { Commit } from './commit.js';
import { RetryOrSkip } from './controls.js';
import { Flow } from './flow.js';
import { Attempts } from './history.js';
import type { LiveChain } from './live-chain.js';
import { Output } from './output.js';
import { ReviewForm } from './review-form.js';
import { Signal } from './signal.js';
import { Signers } from './signers.js';
import { StepList } from './step-list.js';
import { isDone, isStuck, parentsOf, type ShownStep, shownStatus } from './steps.js';
import type { Review } from './use-review.js';

interface Props {
  chain: LiveChain;
  step: ShownStep;
  review: Review;
  mayRerun: boolean;
  onOpen(stepId: string): void;
  onShowInside(): void;
  onClose(): void;
}

function Questions({ chain_id, step_id }: { chain_id: string; step_id: string }): VNode {
  const { data = [] } = useQuery('listQuestions', {}, { on: ({ type }) => type === 'question' || type === 'queued' });
  const own = data.filter((question) => question.chain_id === chain_id && question.step_id === step_id);
  return (
    <>
      {own.map((question) => (
        <QuestionCard key={question.id} question={question} />
      ))}
    </>
  );
}

function Waiting({ step: { waiting, reason } }: { step: Step }): VNode | null {
  if (waiting?.reason === 'question') return null;
  if (waiting?.reason === 'approval') {
    return (
      <p class="note wait">
        It waits for approval. <Link href="/">Open the inbox</Link>
      </p>
    );
  }
  // The daemon's own message for these ends in a shell command, which is of no use on a page.
  if (waiting?.reason === 'signal')
    return <p class="note wait">{spelt(waiting.detail.replace(/: society-node chain signal \S+ \S+$/, '.'))}</p>;
  if (waiting?.reason === 'escalated') return <p class="note bad">It {spelt(reason ?? 'is out of retries')}</p>;
  const text = waiting?.detail ?? reason;
  if (text === undefined) return null;
  const isRoutine = waiting && ['dependencies', 'review', 'no_free_agent'].includes(waiting.reason);
  return <p class={isRoutine ? 'note' : 'note wait'}>{spelt(text)}</p>;
}

export function StepPanel({ chain, step, review, mayRerun, onOpen, onShowInside, onClose }: Props): VNode {
  const { step_id, kind, action, requirements, result, history } = step;
  const { chain_id, steps, places } = chain;
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);

  const related = useMemo(() => {
    const where = (test: (other: Step) => boolean): number[] => steps.flatMap((other, at) => (test(other) ? at : []));
    return {
      parents: parentsOf(step).flatMap((id) => places.get(id) ?? []),
      inside: where(({ parent }) => parent === step_id),
      children: where(({ depends_on, reviews }) => depends_on.includes(step_id) && !reviews?.includes(step_id)),
      reviews: where(({ reviews = [] }) => reviews.includes(step_id)),
    };
  }, [places, step_id]);
  const stepsAt = (all: number[]): Step[] => all.map((at) => steps[at] as Step);
  const neighbours = [
    ['Part of', step.parent === undefined ? [] : [places.get(step.parent) ?? 0]],
    ['Comes after', related.parents],
    ['Reviewed in', related.reviews],
    ['Leads to', related.children],
  ] as const;
  // An answer is queued while the leader is away, when the step gives that as its reason to wait.
  const mayBeAsking = ['question', 'leader_offline'].includes(step.waiting?.reason ?? '');
  const isWide =
    review.held?.step_id === step_id || result?.artifacts.some(({ artifact_type }) => artifact_type === 'diff');

  return (
    <aside
      class={`card step-panel${isWide ? ' wide' : ''}`}
      aria-label="Step"
      onKeyDown={({ key }) => key === 'Escape' && onClose()}
    >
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
      {kind === 'review' ? (
        <ReviewForm chain_id={chain_id} step={step} review={review}>
          <Waiting step={step} />
        </ReviewForm>
      ) : (
        <Waiting step={step} />
      )}
      {mayBeAsking && <Questions chain_id={chain_id} step_id={step_id} />}
      {step.wait_for !== undefined && !isDone(step) && <Signal chain_id={chain_id} step={step} />}
      {related.inside.length > 0 && (
        <Children step={step} steps={stepsAt(related.inside)} onOpen={onOpen} onShow={onShowInside} />
      )}
      {(isStuck(step) || step.waiting?.reason === 'question') && chain.status !== 'cancelled' && (
        <Actions>
          <RetryOrSkip chain_id={chain_id} step_id={step_id} />
        </Actions>
      )}
      {result && (
        <>
          <h3>Result</h3>
          {result.commits && (
            <p class="muted">
              Commit <Commit id={result.commits.head} />, on top of <Commit id={result.commits.base} />
            </p>
          )}
          <Result result={result} name={step_id} />
        </>
      )}
      {step.attempts > 0 && <Output key={`${chain_id} ${step_id}`} chainId={chain_id} step={step} />}
      {history.length > 0 && <Attempts chain_id={chain_id} step={step} reviews={stepsAt(related.reviews)} />}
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
      {mayRerun && (
        <div class="row">
          <button type="button" onClick={() => openForm('rerun', step_id)}>
            Run again from here
          </button>
        </div>
      )}
    </aside>
  );
}
