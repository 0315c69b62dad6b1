import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { HeldStep, Step, Verdict } from '../../../src/operations/shapes.js';
import { useAction } from '../../api/action.js';
import { useDraft } from '../../state/draft.js';
import { Actions } from '../../ui/actions.js';
import { DiffReview, useLineComments, withComments } from '../../ui/diff/comments.js';
import { Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { Inputs } from '../../ui/result.js';
import { EarlierDrafts } from './history.js';
import { useControls } from './use-controls.js';
import type { Review } from './use-review.js';

const MAX_CHOSEN_SUBJECTS = 20;
const BLANK = { feedback: '', spared: [] as string[] };

const draftKey = (chainId: string, stepId: string): string => `review:${chainId}:${stepId}`;

function VerdictForm({ held, review }: { held: HeldStep; review: Review }): VNode {
  const { chain_id, inputs, subjects = [] } = held;
  const [{ feedback, spared }, setDraft, clear] = useDraft(draftKey(chain_id, held.step_id), BLANK);
  const comments = useLineComments(draftKey(chain_id, held.step_id), inputs);
  const wholeFeedback = withComments(feedback, comments.all);
  const setSpared = (next: string[]): void => setDraft({ feedback, spared: next });
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => heading.current?.focus(), []);
  const sentBack = subjects.filter((id) => !spared.includes(id));
  const judge = useAction(async (decision: Verdict['decision']) => {
    const isForAll = decision === 'approve' || sentBack.length === subjects.length;
    await review.judge({ decision, feedback: wholeFeedback, subjects: isForAll ? undefined : sentBack });
    clear();
    comments.set([]);
  });
  const judged = new Set(subjects);
  const context = inputs.filter(({ step_id }) => !judged.has(step_id));
  const cannotSendBack = judge.isBusy || wholeFeedback === '' || sentBack.length === 0;
  return (
    <div class="stack verdict">
      <h3 ref={heading} tabIndex={-1}>
        Work under review
      </h3>
      <DiffReview comments={comments}>
        <Inputs inputs={inputs.filter(({ step_id }) => judged.has(step_id))} />
      </DiffReview>
      {subjects.slice(0, MAX_CHOSEN_SUBJECTS).map((id) => (
        <EarlierDrafts key={id} chain_id={chain_id} step_id={id} />
      ))}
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
          placeholder={wholeFeedback === '' ? 'Needed to request a revision or to reject' : undefined}
          value={feedback}
          onInput={({ currentTarget }) => setDraft({ feedback: currentTarget.value, spared })}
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
      <Actions>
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
      </Actions>
      <Problem error={judge.error} />
      <p class="muted">
        Leaving this page gives the review back, and keeps what you have typed.{' '}
        <button type="button" class="chip" disabled={judge.isBusy} onClick={review.giveBack}>
          Give it back now
        </button>
      </p>
    </div>
  );
}

interface Props {
  chain_id: string;
  step: Step;
  review: Review;
  /** Why it waits, for a person who cannot take it. */
  children: ComponentChildren;
}

/** What a person can do with a review step. */
export function ReviewForm({ chain_id, step, review, children }: Props): VNode {
  const { step_id } = step;
  const claim = useControls(chain_id, step_id)?.step?.claim;
  const [draft] = useDraft(draftKey(chain_id, step_id), BLANK);
  const take = useAction(() => review.take(step_id));
  const outcome = review.outcome?.step_id === step_id ? review.outcome : undefined;
  const note = useRef<HTMLParagraphElement>(null);
  // The button that had the focus has gone with the form.
  useEffect(() => {
    if (document.activeElement === document.body) note.current?.focus();
  }, [outcome]);
  if (review.held?.step_id === step_id) return <VerdictForm held={review.held} review={review} />;

  const isPending = step.status === 'pending';
  const mayTake = isPending && claim?.allowed;
  // The other refusals only repeat why the step waits.
  const isBarred = isPending && ['not_eligible', 'ambiguous_step'].includes(claim?.code ?? '');
  return (
    <>
      {outcome && (
        <p ref={note} tabIndex={-1} class="note" role="status">
          {outcome.text}
        </p>
      )}
      {mayTake && (
        <p class="note wait">
          You can take this review{review.held && ', once you have finished the one that you hold'}.
          {draft.feedback !== '' && ' The feedback that you typed is kept.'}
        </p>
      )}
      {isBarred && <p class="note">You cannot take this review: {spelt(claim?.reason ?? '')}</p>}
      {claim && !mayTake && children}
      {mayTake && !review.held && (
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
