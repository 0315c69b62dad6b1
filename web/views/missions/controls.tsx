import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { LIMITS } from '../../../src/protocol/limits.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useDirectory } from '../../ui/agent.js';
import { Problem } from '../../ui/page.js';

interface Props {
  mission: MissionInfo;
  onChanged(): void;
}

function Complete({ mission: { id }, onChanged }: Props): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const [reason, setReason] = useState('');
  const complete = useAction(async () => {
    await call('completeMission', { id, reason: reason.trim() || undefined });
    dialog.current?.close();
    onChanged();
  });
  return (
    <>
      <button type="button" onClick={() => dialog.current?.showModal()}>
        Complete…
      </button>
      <dialog ref={dialog} class="mission-confirm" aria-label="Complete this mission?">
        <div class="stack">
          <h2>Complete this mission?</h2>
          <p>Its running cycle is cancelled and a last checkpoint is saved. It cannot be resumed.</p>
          <label class="field">
            Reason (optional)
            <input
              maxLength={LIMITS.reasonChars}
              value={reason}
              onInput={({ currentTarget }) => setReason(currentTarget.value)}
            />
          </label>
          <Problem error={complete.error} />
          <div class="row">
            <button type="button" onClick={() => dialog.current?.close()}>
              Keep it going
            </button>
            <button type="button" class="primary" disabled={complete.isBusy} onClick={() => complete.run()}>
              Complete mission
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}

/** Pause, resume and complete, for those who may steer a mission that is not ending. */
export function Controls({ mission, onChanged }: Props): VNode | null {
  const { id, leader, approvers, pausedBy, reason, endedAt } = mission;
  const { self } = useDirectory();
  const toggle = useAction(async () => {
    await call(pausedBy ? 'resumeMission' : 'pauseMission', { id });
    onChanged();
  });
  if (!self || ![leader, ...approvers].includes(self.did) || reason !== undefined || endedAt !== undefined) return null;
  return (
    <>
      {/* Not `disabled`, which would take the keyboard's focus away. A double click would undo itself. */}
      <button
        type="button"
        class={pausedBy && 'primary'}
        aria-disabled={toggle.isBusy}
        onClick={({ detail }) => detail < 2 && !toggle.isBusy && toggle.run()}
      >
        {pausedBy ? 'Resume' : 'Pause'}
      </button>
      <Complete mission={mission} onChanged={onChanged} />
      <Problem error={toggle.error} />
    </>
  );
}
