import type { VNode } from 'preact';
import type { Approval } from '../../../src/operations/shapes.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { Problem } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Reason } from '../../ui/reason.js';
import { Inputs } from '../../ui/result.js';
import { Params, Value } from '../../ui/value.js';
import { Asker, EntryCard, ForApprovers } from './parts.js';

interface Props {
  approval: Approval;
  /** Called once the verdict is taken or queued. */
  onAnswered(): void;
}

function Answer({ approval: { id }, onAnswered }: Props): VNode {
  const approve = useAction(() => call('approve', { id }).then(onAnswered));
  return (
    <>
      <div class="answer">
        <button type="button" class="primary" disabled={approve.isBusy} onClick={() => approve.run()}>
          Approve
        </button>
        <Reason
          draft={`deny:${id}`}
          label="Reason for denying"
          placeholder="Why not?"
          submit="Deny"
          isDisabled={approve.isBusy}
          onSubmit={(reason) => call('deny', { id, reason }).then(onAnswered)}
        />
      </div>
      <Problem error={approve.error} />
    </>
  );
}

/** One request: what is about to happen, with which inputs, and who asks. */
export function Request({ approval, onAnswered }: Props): VNode {
  const { action, step_id, mission_id, description, details, inputs, approvers, reason, queued } = approval;
  return (
    <EntryCard label={`Request for ${action}`} badge={action} step={step_id} byline={<Asker request={approval} />}>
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
      <ForApprovers
        approvers={approvers}
        queued={queued && `${queued.status} this${queued.reason ? `: "${queued.reason}"` : ''}`}
      >
        <Answer approval={approval} onAnswered={onAnswered} />
      </ForApprovers>
    </EntryCard>
  );
}
