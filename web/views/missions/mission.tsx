import type { ComponentChildren, VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { SocietyEvent } from '../../../src/operations/events.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { useQuery } from '../../api/query.js';
import { Agent } from '../../ui/agent.js';
import { Loaded, Page } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';
import { Controls } from './controls.js';
import { Budget, Oversight, Schedule } from './facts.js';
import { Hypotheses } from './hypotheses.js';
import { Report } from './report.js';
import { Timeline } from './timeline.js';
import { shortened, titleOf, withLocalTimes } from './wording.js';

/** Why a mission waits can change with no event. */
const REFRESH_MS = 3_000;

function concerns(event: SocietyEvent, id: string): boolean {
  if (event.type === 'mission' || event.type === 'leader') return event.id === id;
  if (event.type === 'step') return event.chain_id.startsWith(`${id}.`);
  return (event.type === 'approval' || event.type === 'question') && event.mission_id === id;
}

function Goal({ mission: { name, goal } }: { mission: MissionInfo }): VNode | null {
  if (shortened(goal) === spelt(goal)) return name ? <p>{spelt(goal)}</p> : null;
  return (
    <details>
      <summary>{name ? shortened(goal) : 'The whole goal'}</summary>
      <Prose text={goal} />
    </details>
  );
}

/** Why it has ended or is not moving. */
function Why({ mission: { status, reason, endedAt, pausedBy, waiting } }: { mission: MissionInfo }): VNode | null {
  if (reason !== undefined) {
    return (
      <p class={`note ${status === 'failed' ? 'bad' : 'idle'}`}>
        {endedAt === undefined ? 'Ending' : 'Why it ended'}: {spelt(reason)}
      </p>
    );
  }
  if (pausedBy && waiting?.reason === 'paused') {
    return (
      <p class="note wait">
        Paused by <Agent did={pausedBy} />. Running steps finish, and nothing new starts.
      </p>
    );
  }
  if (!waiting) return null;
  return (
    <p class={`note ${waiting.reason === 'cadence' ? 'idle' : 'wait'}`}>
      {spelt(withLocalTimes(waiting.detail))}{' '}
      {['approval', 'question'].includes(waiting.reason) && <Link href="/">Go to approvals</Link>}
    </p>
  );
}

/** One mission. `children` come below its status. */
export function Mission({ id, children }: { id: string; children?: ComponentChildren }): VNode {
  const query = useQuery('getMission', { id }, { on: (event) => concerns(event, id), everyMs: REFRESH_MS });
  const { data } = query;
  return (
    <Page
      title={data ? titleOf(data) : 'Mission'}
      actions={data && <Controls mission={data} onChanged={query.refresh} />}
    >
      <Loaded query={query}>
        {(mission) => (
          <div class="mission">
            <Goal mission={mission} />
            <p class="row muted">
              <span role="status">
                <Status status={mission.status} />
              </span>
              <span>
                {mission.endedAt === undefined ? 'Created' : 'Ended'} <Time at={mission.endedAt ?? mission.createdAt} />
              </span>
              {mission.template && <code>{spelt(mission.template)}</code>}
            </p>
            <Why mission={mission} />
            {children}
            <Timeline mission={mission} />
            <div class="mission-facts">
              <Schedule mission={mission} />
              <Budget mission={mission} />
              <Oversight mission={mission} />
            </div>
            <section class="card" aria-label="Hypotheses">
              <h2>Hypotheses</h2>
              <Hypotheses mission={mission} />
            </section>
            <Report id={id} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}
