import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { HeldStep, Step, Verdict } from '../../../src/operations/shapes.js';
import { useAction } from '../../api/action.js';
import { Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { Inputs } from '../../ui/result.js';
import type { Review } from './use-review.js';

const MAX_CHOSEN_SUBJECTS = 20;

function VerdictForm({ held: { inputs, subjects = [] }, review }: { held: HeldStep; review: Review }): VNode {
  const [spared, setSpared] = useState<string[]>([]);
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const sentBack = subjects.filter((id) => !spared.includes(id));
  const judge = useAction((decision: Verdict['decision']) =>
    review.judge({ decision, subjects: decision === 'approve' || spared.length === 0 ? undefined : sentBack }),
  );
  const judged = new Set(subjects);
  const context = inputs.filter(({ step_id }) => !judged.has(step_id));
  const cannotSendBack = judge.isBusy || review.feedback.trim() === '' || sentBack.length === 0;
  return (
    <div class="stack verdict">
      <h3 ref={heading} tabIndex={-1}>
        Work under review
      </h3>
      <Inputs inputs={inputs.filter(({ step_id }) => judged.has(step_id))} />
      {context.length > 0 && (
        <details>
          <summary>Other inputs</summary>
          <Inputs inputs={context} />
        </details>
      )}
      <label class="field">
        Feedback
        <textarea
          rows={3}
          placeholder="Needed to request a revision or to reject"
          value={review.feedback}
          onInput={({ currentTarget }) => review.setFeedback(currentTarget.value)}
        />
      </label>
      {subjects.length > 1 && subjects.length <= MAX_CHOSEN_SUBJECTS && (
        <div class="row">
          <span class="muted">Unless you approve, send back:</span>
          {subjects.map((id) => (
            <label key={id}>
              <input
                type="checkbox"
                checked={!spared.includes(id)}
                onChange={({ currentTarget }) =>
                  setSpared(currentTarget.checked ? spared.filter((other) => other !== id) : [...spared, id])
                }
              />{' '}
              {spelt(id)}
            </label>
          ))}
        </div>
      )}
      <div class="row">
        <button type="button" class="primary" disabled={judge.isBusy} onClick={() => judge.run('approve')}>
          Approve
        </button>
        <button type="button" disabled={cannotSendBack} onClick={() => judge.run('request_revision')}>
          Request revision
        </button>
        <button type="button" disabled={cannotSendBack} onClick={() => judge.run('reject')}>
          Reject
        </button>
      </div>
      <Problem error={judge.error} />
      <p class="muted">
        Leaving this page gives the review back.{' '}
        <button type="button" class="chip" disabled={judge.isBusy} onClick={review.giveBack}>
          Give it back now
        </button>
      </p>
    </div>
  );
}

/** What a person can do with a review step. */
export function ReviewForm({ step, review }: { step: Step; review: Review }): VNode {
  const take = useAction(() => review.take(step.step_id));
  const note = useRef<HTMLParagraphElement>(null);
  const outcome = review.outcome?.step_id === step.step_id ? review.outcome : undefined;
  // The button that had the focus has gone with the form.
  useEffect(() => {
    if (document.activeElement === document.body) note.current?.focus();
  }, [outcome]);
  if (review.held?.step_id === step.step_id) return <VerdictForm held={review.held} review={review} />;

  const isReady =
    step.status === 'pending' &&
    ['no_eligible_agent', 'no_free_agent', 'daily_limit'].includes(step.waiting?.reason ?? '');
  return (
    <>
      {outcome && (
        <p ref={note} tabIndex={-1} class="note" role="status">
          {outcome.text}
        </p>
      )}
      {isReady && !review.held && (
        <div class="row">
          <button type="button" class="primary" onClick={() => take.isBusy || take.run()}>
            Take this review
          </button>
        </div>
      )}
      <Problem error={take.error} />
    </>
  );
}
