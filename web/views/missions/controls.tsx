import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { Actions } from '../../ui/actions.js';
import { Problem } from '../../ui/page.js';
import { Reason } from '../../ui/reason.js';
import { Dialog } from './dialog.js';
import { useRights } from './rights.js';
import { type Run, RunNow } from './run.js';

interface Props {
  mission: MissionInfo;
  onChanged(): void;
}

const ENDINGS = {
  completeMission: { verb: 'Complete', effect: 'Its running cycle is cancelled and a last checkpoint is saved.' },
  abandon: { verb: 'Abandon', effect: 'Its leader is out of reach.' },
};
const ABANDONED = {
  room: 'It ends for everyone in the room.',
  self: 'It ends on this node alone, and the others keep it.',
};

function End({ mission: { id, abandonable }, onChanged, by }: Props & { by: keyof typeof ENDINGS }): VNode {
  const { verb, effect } = ENDINGS[by];
  return (
    <Dialog opener={`${verb}…`} title={`${verb} this mission?`}>
      {(close) => (
        <>
          <p>
            {effect} {by === 'abandon' && abandonable && ABANDONED[abandonable]} It cannot be resumed.
          </p>
          <Reason
            draft={`end:${id}`}
            label="Reason (optional)"
            submit={`${verb} mission`}
            isPrimary
            onSubmit={async (reason) => {
              await call(by, { id, reason });
              close();
              onChanged();
            }}
          >
            <button type="button" onClick={close}>
              Keep it
            </button>
          </Reason>
        </>
      )}
    </Dialog>
  );
}

function PauseOrResume({ mission: { id, pausedBy }, onChanged }: Props): VNode {
  const toggle = useAction(async () => {
    await call(pausedBy ? 'resumeMission' : 'pauseMission', { id });
    onChanged();
  });
  return (
    <>
      {/* Not `disabled`, which would take the keyboard's focus away. A double click would undo itself. */}
      <Actions>
        <button
          type="button"
          class={pausedBy && 'primary'}
          aria-disabled={toggle.isBusy}
          onClick={({ detail }) => detail < 2 && !toggle.isBusy && toggle.run()}
        >
          {pausedBy ? 'Resume' : 'Pause'}
        </button>
      </Actions>
      <Problem error={toggle.error} />
    </>
  );
}

/** A mission that its budget or window has paused gets the buttons for that in `Why`. */
export function Controls({ onAsked, ...props }: Props & { onAsked(run: Run): void }): VNode {
  const { mission } = props;
  const { maySteer, mayEdit, mayRun } = useRights(mission);
  return (
    <>
      {maySteer && (mission.pausedBy || mission.status !== 'paused') && <PauseOrResume {...props} />}
      {mayRun && <RunNow mission={mission} onAsked={onAsked} />}
      {mayEdit && (
        <Link href={`/missions/${mission.id}/edit`} class="button">
          Edit
        </Link>
      )}
      {maySteer && <End {...props} by="completeMission" />}
      {mission.abandonable && <End {...props} by="abandon" />}
    </>
  );
}
