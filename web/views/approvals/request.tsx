import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Approval } from '../../../src/operations/shapes.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { Problem } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Inputs } from '../../ui/result.js';
import { Params, Value } from '../../ui/value.js';
import { Asker, ForApprovers } from './parts.js';
import { useQueuedAnswer } from './queued.js';
import './request.css';

interface Props {
  approval: Approval;
  onAnswered(outcome: string): void;
}

function Answer({ approval, onAnswered }: Props): VNode {
  const { id, action } = approval;
  const [reason, setReason] = useState('');
  const [queued, setQueued] = useQueuedAnswer(approval);
  const answer = useAction(async (isYes: boolean) => {
    const { state } = await (isYes
      ? call('approve', { id })
      : call('deny', { id, reason: reason.trim() || undefined }));
    const isQueued = state === 'queued';
    if (isQueued) setQueued(isYes ? 'approval' : 'denial');
    onAnswered(`${isYes ? 'Approved' : 'Denied'} "${spelt(action)}"${isQueued ? ', to be sent to the leader' : ''}.`);
  });
  if (queued)
    return <p class="note wait">Your {queued} is signed and saved. It takes effect when the leader is back.</p>;

  // The second click of a double one would land on the next request, which has moved up into this one's place.
  const once =
    (isYes: boolean) =>
    ({ detail }: MouseEvent) =>
      detail < 2 && answer.run(isYes);
  return (
    <>
      <div class="answer">
        <button type="button" class="primary" disabled={answer.isBusy} onClick={once(true)}>
          Approve
        </button>
        <input
          aria-label="Reason for denying"
          placeholder="Why not?"
          maxLength={LIMITS.reasonChars}
          value={reason}
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
        <button type="button" disabled={answer.isBusy} onClick={once(false)}>
          Deny
        </button>
      </div>
      <Problem error={answer.error} />
    </>
  );
}

/** One request: what is about to happen, with which inputs, and who asks. */
export function Request({ approval, onAnswered }: Props): VNode {
  const { action, step_id, mission_id, description, details, inputs, approvers, reason } = approval;
  return (
    <article class="card request" aria-label={`Request for ${action}`}>
      <header>
        <h2>
          <span class="badge wait">{spelt(action)}</span> {step_id !== undefined && <code>{spelt(step_id)}</code>}
        </h2>
        <Asker request={approval} />
      </header>
      {reason && <p class="note wait">{spelt(reason)}</p>}
      <h3>What will happen</h3>
      {description !== '' && <Prose text={description} />}
      {approval.run !== undefined && (
        <p>
          It runs the command <code>{spelt(approval.run)}</code>.
        </p>
      )}
      {details && <Prose text={details} />}
      {approval.item !== undefined && (
        <>
          <h3>For this item</h3>
          <Value value={approval.item} />
        </>
      )}
      <Params values={approval.params} />
      {action === 'retry_step' && mission_id && details && (
        <p>
          Approving gives the step a new set of retries. Denying skips it and what depends on it, and fails the cycle.
        </p>
      )}
      {inputs.length > 0 && (
        <>
          <h3>With these inputs</h3>
          <Inputs inputs={inputs} />
        </>
      )}
      <ForApprovers approvers={approvers}>
        <Answer approval={approval} onAnswered={onAnswered} />
      </ForApprovers>
    </article>
  );
}
