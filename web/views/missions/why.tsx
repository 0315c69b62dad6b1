/** Why a mission has ended or is not moving, and what to do about it. */

import type { ComponentChildren, VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { withParams } from '../../state/address.js';
import { Actions } from '../../ui/actions.js';
import { Agent } from '../../ui/agent.js';
import { Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { Time } from '../../ui/time.js';
import { isOutOfReach, useRights } from './rights.js';
import { moment, withLocalTimes } from './wording.js';

interface Props {
  mission: MissionInfo;
  onChanged(): void;
}

function Note({ actions, children }: { actions?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <div class="note wait stack">
      <p>{children}</p>
      {actions && (
        <Actions>
          <div class="row">{actions}</div>
        </Actions>
      )}
    </div>
  );
}

function EditLink({ mission, children }: { mission: MissionInfo; children: string }): VNode | null {
  return useRights(mission).mayEdit ? (
    <Link href={`/missions/${mission.id}/edit`} class="button">
      {children}
    </Link>
  ) : null;
}

function Act({ label, isPrimary, act }: { label: string; isPrimary?: boolean; act(): Promise<unknown> }): VNode {
  const { run, isBusy, error } = useAction(act);
  return (
    <>
      <button
        type="button"
        class={isPrimary ? 'primary' : undefined}
        aria-disabled={isBusy}
        onClick={({ detail }) => detail < 2 && !isBusy && run()}
      >
        {label}
      </button>
      <Problem error={error} />
    </>
  );
}

function AtBudget({ mission, onChanged, id, reason }: Props & NonNullable<MissionInfo['budgetRequest']>): VNode {
  const { isApprover, maySteer } = useRights(mission);
  const { approvers } = mission;
  const actions = isApprover && maySteer && (
    <>
      <Act label="Renew the budget" isPrimary act={() => call('approve', { id }).then(onChanged)} />
      <EditLink mission={mission}>Change the budget</EditLink>
    </>
  );
  return (
    <Note actions={actions}>
      Paused because {spelt(reason)}. {isApprover && 'Renewing grants as much again.'}
      {approvers.length === 0 && 'Every approver has been removed, so nobody can renew it.'}
      {!isApprover &&
        approvers.map((did, at) => (
          <span key={did}>
            {at === 0 ? 'It can be renewed by ' : ' or '}
            <Agent did={did} />
          </span>
        ))}
    </Note>
  );
}

function OutsideWindow({ mission, onChanged, opensAt }: Props & { opensAt?: number }): VNode {
  const { id, pausedBy, budgetRequest } = mission;
  const actions = useRights(mission).maySteer && (
    <>
      <EditLink mission={mission}>Change the hours</EditLink>
      {!pausedBy && opensAt !== undefined && (
        <Act label="Hold until resumed" act={() => call('pauseMission', { id }).then(onChanged)} />
      )}
    </>
  );
  if (opensAt === undefined) return <Note actions={actions}>Its working hours are over for good, so it will end.</Note>;
  return (
    <Note actions={actions}>
      Paused outside its working hours. They begin <Time at={opensAt} /> ({moment(opensAt)})
      {pausedBy || budgetRequest ? '.' : ', and it then goes on by itself.'}
    </Note>
  );
}

/** The daemon's own words for some of these end in a shell command, which is of no use on a page. */
function Waiting({ mission }: { mission: MissionInfo }): VNode | null {
  const { waiting, cycles, cadence, nextCycleAt, approvers } = mission;
  if (!waiting) return null;
  const { reason, detail, step_id } = waiting;
  const { cycle = 0, chain_id } = cycles.at(-1) ?? {};
  if (reason === 'cadence') {
    return (
      <p class="note idle">
        {nextCycleAt === undefined && cadence === 'manual' ? (
          'It starts a cycle only when it is run.'
        ) : (
          <>
            Cycle {cycle + 1} starts {nextCycleAt && nextCycleAt > Date.now() ? <Time at={nextCycleAt} /> : 'shortly'}.
          </>
        )}
      </p>
    );
  }
  const step = `Step “${spelt(step_id ?? '')}” of cycle ${cycle}`;
  const toStep = step_id !== undefined && (
    <Link href={withParams(`/chains/${chain_id}`, { step: step_id })} class="button">
      Open the step
    </Link>
  );
  if (reason === 'escalated')
    return (
      <Note actions={toStep}>{step} is out of retries, and its policy is to ask. It must be retried or skipped.</Note>
    );
  if ((reason === 'approval' || reason === 'question') && approvers.length > 0) {
    const toInbox = (
      <Link href="/" class="button">
        Open the inbox
      </Link>
    );
    return (
      <Note actions={toInbox}>
        {step} needs {reason === 'approval' ? 'approval' : 'an answer'}.
      </Note>
    );
  }
  return <Note actions={toStep}>{spelt(withLocalTimes(detail))}</Note>;
}

export function Why(props: Props): VNode {
  const { mission } = props;
  const { status, reason, endedAt, pausedBy, budgetRequest, closedWindow } = mission;
  if (reason !== undefined) {
    return (
      <p class={`note ${status === 'failed' ? 'bad' : 'idle'}`}>
        {endedAt === undefined ? 'Ending' : 'Why it ended'}: {spelt(reason)}
      </p>
    );
  }
  return (
    <>
      {(status !== 'paused' || isOutOfReach(mission)) && <Waiting mission={mission} />}
      {pausedBy && (
        <Note>
          Paused by <Agent did={pausedBy} />. Running steps finish, and nothing new starts until the leader or an
          approver resumes it.
        </Note>
      )}
      {budgetRequest && <AtBudget key={budgetRequest.id} {...props} {...budgetRequest} />}
      {closedWindow && <OutsideWindow {...props} {...closedWindow} />}
    </>
  );
}
