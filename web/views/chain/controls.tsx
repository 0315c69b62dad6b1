/** What only a chain's leader and approvers may do. */
import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import type { Chain } from '../../../src/operations/shapes.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useDirectory } from '../../ui/agent.js';
import { Problem } from '../../ui/page.js';

/** A plain chain's approver is whoever summoned it, who is known here only while still its leader. */
export function useMayControl({ leader, mission_id }: Chain): boolean {
  const { self } = useDirectory();
  const [approvers, setApprovers] = useState<string[]>([]);
  useEffect(() => {
    if (mission_id)
      call('getMission', { id: mission_id }).then(
        (mission) => setApprovers(mission.approvers),
        () => {},
      );
  }, [mission_id]);
  return self !== undefined && [leader, ...approvers].includes(self.did);
}

export function RetryOrSkip({ chain_id, step_id }: { chain_id: string; step_id: string }): VNode {
  const unstick = useAction((name: 'retryStep' | 'skipStep') => call(name, { chain_id, step_id, maxMemoBytes: 0 }));
  return (
    <>
      <div class="row">
        <button type="button" class="primary" disabled={unstick.isBusy} onClick={() => unstick.run('retryStep')}>
          Retry
        </button>
        <button type="button" disabled={unstick.isBusy} onClick={() => unstick.run('skipStep')}>
          Skip
        </button>
      </div>
      <Problem error={unstick.error} />
    </>
  );
}

/** It asks first, since a cancelled chain cannot run again. */
export function Cancel({ chain_id }: { chain_id: string }): VNode {
  const [isAsking, setAsking] = useState(false);
  const [reason, setReason] = useState('');
  const field = useRef<HTMLInputElement>(null);
  useEffect(() => field.current?.focus(), [isAsking]);
  const cancel = useAction(() =>
    call('cancelChain', { chain_id, reason: reason.trim() || undefined, maxMemoBytes: 0 }),
  );
  return (
    <>
      {isAsking && (
        <>
          <input
            ref={field}
            aria-label="Reason for cancelling"
            placeholder="Reason for cancelling"
            maxLength={LIMITS.reasonChars}
            value={reason}
            onInput={({ currentTarget }) => setReason(currentTarget.value)}
          />
          <button type="button" class="primary" disabled={cancel.isBusy} onClick={() => cancel.run()}>
            Cancel for good
          </button>
        </>
      )}
      <button type="button" onClick={() => setAsking(!isAsking)}>
        {isAsking ? 'Keep running' : 'Cancel chain'}
      </button>
      <Problem error={cancel.error} />
    </>
  );
}
