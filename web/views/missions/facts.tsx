import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { counted } from '../../../src/protocol/counted.js';
import { money } from '../../../src/views/spent-text.js';
import { Agent } from '../../ui/agent.js';
import { Time } from '../../ui/time.js';
import { count, describeCadence, describeGates, describeWindow, moment } from './wording.js';

interface Props {
  mission: MissionInfo;
}

function NextCycle({ mission: { nextCycleAt, endedAt, status, cycles, maxCycles, cadence } }: Props): VNode {
  if (endedAt !== undefined) return <>None: the mission has ended</>;
  if (maxCycles !== undefined && cycles.at(-1)?.cycle === maxCycles) return <>None: this is the last</>;
  const isInCycle = cycles.at(-1)?.status === 'running';
  if (nextCycleAt === undefined && status === 'paused') return <>Not while it is paused</>;
  if (nextCycleAt === undefined && cadence === 'manual') return <>When it is run</>;
  if (nextCycleAt === undefined || nextCycleAt <= Date.now())
    return <>{isInCycle ? 'After this one ends' : 'As soon as it can start'}</>;
  return (
    <>
      <Time at={nextCycleAt} /> <p class="muted">{moment(nextCycleAt)}</p>
    </>
  );
}

export function Schedule({ mission }: Props): VNode {
  return (
    <section class="card" aria-label="Schedule">
      <h2>Schedule</h2>
      <dl>
        <dt>Next cycle</dt>
        <dd>
          <NextCycle mission={mission} />
        </dd>
        {mission.waitingRuns && mission.endedAt === undefined && (
          <>
            <dt>Asked for</dt>
            <dd>{counted(mission.waitingRuns.length, 'run')}, not yet started</dd>
          </>
        )}
        <dt>Cadence</dt>
        <dd>{describeCadence(mission.cadence)}</dd>
        <dt>Works</dt>
        <dd>{describeWindow(mission.window)}</dd>
      </dl>
    </section>
  );
}

interface SpendingProps {
  label: string;
  spent: number | null;
  limit?: { limit: number; left: number; unreported?: number };
  /** The budget as it was given. */
  granted?: number;
  format(amount: number): string;
}

function Spending({ label, spent, limit, granted, format }: SpendingProps): VNode {
  return (
    <>
      <dt>{label}</dt>
      <dd>
        {limit && spent !== null ? (
          <>
            <strong>{format(limit.left)} left</strong> of {format(limit.limit)}
            <span class="muted">, {format(spent)} spent</span>
            <progress aria-label={`${label} spent`} value={spent} max={limit.limit} />
          </>
        ) : (
          <>
            {spent === null ? 'Not reported' : `${format(spent)} spent`}
            <span class="muted">, {limit ? `limit ${format(limit.limit)}` : 'no limit'}</span>
          </>
        )}
        {limit && granted !== undefined && limit.limit > granted && (
          <p class="muted">Renewed. Each renewal grants {format(granted)}.</p>
        )}
        {limit?.unreported ? <p class="muted">{counted(limit.unreported, 'attempt')} reported none</p> : null}
      </dd>
    </>
  );
}

export function Budget({ mission: { spent, limits, budget } }: Props): VNode {
  return (
    <section class="card" aria-label="Budget">
      <h2>Budget</h2>
      <dl>
        <Spending label="Steps" spent={spent.steps} limit={limits.steps} granted={budget?.maxSteps} format={count} />
        <Spending label="Cost" spent={spent.cost} limit={limits.cost} granted={budget?.maxCost} format={money} />
        <Spending
          label="Tokens"
          spent={spent.tokens}
          limit={limits.tokens}
          granted={budget?.maxTokens}
          format={count}
        />
      </dl>
    </section>
  );
}

export function Oversight({ mission }: Props): VNode {
  const { leader, policy, approvers, from } = mission;
  return (
    <section class="card" aria-label="Oversight">
      <h2>Oversight</h2>
      <dl>
        <dt>Policy</dt>
        <dd>
          {policy}: {describeGates(mission)}
        </dd>
        <dt>Leader</dt>
        <dd>
          <Agent did={leader} />
        </dd>
        <dt>Approvers</dt>
        <dd>
          {approvers.map((did) => (
            <p key={did}>
              <Agent did={did} />
            </p>
          ))}
        </dd>
        {from && (
          <>
            <dt>Began from</dt>
            <dd>
              <Link href={`/missions/${encodeURIComponent(from)}`}>an earlier mission</Link>
            </dd>
          </>
        )}
      </dl>
    </section>
  );
}
