import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { InboxStep } from '../../../src/operations/inbox.js';
import { Actions } from '../../ui/actions.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Time } from '../../ui/time.js';
import { RetryOrSkip } from '../chain/controls.js';
import { EntryCard, Origin, routeTo } from './parts.js';

/** A review that waits for a person, or a step that is out of retries. */
export function StepCard({ step }: { step: InboxStep }): VNode {
  const { kind, chain_id, step_id, description, reason, since } = step;
  const isReview = kind === 'review';
  const byline = (
    <>
      {isReview ? 'Ready' : 'Stopped'} <Time at={since} />, for <Origin of={step} />
    </>
  );
  return (
    <EntryCard
      label={`${isReview ? 'Review' : 'Escalated step'} ${step_id}`}
      badge={kind}
      tone={isReview ? 'wait' : 'bad'}
      step={step_id}
      byline={byline}
    >
      {description !== '' && <Prose text={description} />}
      {reason && <p class="note bad">It {spelt(reason)}</p>}
      <Actions>
        {isReview ? (
          <div class="row">
            <Link class="button primary" href={routeTo(step)}>
              Open the review
            </Link>
          </div>
        ) : (
          <RetryOrSkip chain_id={chain_id} step_id={step_id} />
        )}
      </Actions>
    </EntryCard>
  );
}
