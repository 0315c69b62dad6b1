/** What has happened to a step: its attempts, and the reviews of it. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import { Agent } from '../../ui/agent.js';
import { Prose } from '../../ui/prose.js';
import { Status } from '../../ui/status.js';
import { duration, Time } from '../../ui/time.js';
import { StepList } from './step-list.js';

const AT_ONCE = 10;
const NOTABLE_MS = 1_000;
/** A review's attempt is `accepted` once its verdict counts, whichever verdict that is. */
const VERDICTS = { approve: 'approved', reject: 'rejected_the_work', request_revision: 'asked_for_a_revision' };

export function Attempts({ history }: { history: Step['history'] }): VNode {
  const [shown, setShown] = useState(AT_ONCE);
  return (
    <>
      <h3>Attempts</h3>
      {history.length > shown && (
        <button type="button" onClick={() => setShown(shown * 10)}>
          Show earlier ({history.length - shown} left)
        </button>
      )}
      <ol class="entries" aria-label="Attempts">
        {history.slice(-shown).map(({ agent, outcome, decision, started_at, ended_at, detail }) => (
          <li key={`${agent} ${started_at}`}>
            <div class="row">
              <Status status={decision && outcome === 'accepted' ? (VERDICTS[decision] ?? decision) : outcome} />{' '}
              <Agent did={agent} />
              <span class="muted">
                <Time at={started_at} />
                {ended_at !== undefined &&
                  ended_at - started_at >= NOTABLE_MS &&
                  `, for ${duration(ended_at - started_at)}`}
              </span>
            </div>
            {detail && <Prose text={detail} />}
          </li>
        ))}
      </ol>
    </>
  );
}

export function Reviews({ reviews, onOpen }: { reviews: Step[]; onOpen(stepId: string): void }): VNode {
  return (
    <>
      <h3>Reviews</h3>
      <ul class="entries" aria-label="Reviews">
        {reviews.slice(0, AT_ONCE).map((review) => {
          const { step_id, result, history, assigned_to = history.at(-1)?.agent } = review;
          // A verdict that sent the work back is no longer the review's result, but its last attempt tells of it.
          const feedback = result?.omitted_memo
            ? 'Open the review to read its feedback.'
            : (result?.memo ?? history.at(-1)?.detail);
          return (
            <li key={step_id}>
              <div class="row">
                <StepList label="Review" steps={[review]} onOpen={onOpen} />
                {result?.decision ? (
                  <strong>{result.decision.replace('_', ' ')}</strong>
                ) : (
                  <span class="muted">no verdict{history.length > 0 && ' on this attempt'} yet</span>
                )}
                {assigned_to && <Agent did={assigned_to} />}
              </div>
              {feedback && <Prose text={feedback} />}
            </li>
          );
        })}
      </ul>
      {reviews.length > AT_ONCE && <StepList label="More reviews" steps={reviews.slice(AT_ONCE)} onOpen={onOpen} />}
    </>
  );
}
