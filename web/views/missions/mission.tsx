import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { Loaded, Page } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { RoomName } from '../../ui/room-picker.js';
import { Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';
import { Controls } from './controls.js';
import { Budget, Oversight, Schedule } from './facts.js';
import { Hypotheses } from './hypotheses.js';
import { Report } from './report.js';
import { type Run, RunNote } from './run.js';
import { Timeline } from './timeline.js';
import { useMission } from './use-mission.js';
import { Why } from './why.js';
import { shortened, titleOf } from './wording.js';

function Goal({ mission: { name, goal } }: { mission: MissionInfo }): VNode | null {
  if (shortened(goal) === spelt(goal)) return name ? <p>{spelt(goal)}</p> : null;
  return (
    <details>
      <summary>{name ? shortened(goal) : 'The whole goal'}</summary>
      <Prose text={goal} />
    </details>
  );
}

/** One mission. `children` come below its status. */
export function Mission({ id, children }: { id: string; children?: ComponentChildren }): VNode {
  const query = useMission(id);
  const [run, setRun] = useState<Run>();
  function onAsked(asked: Run): void {
    setRun(asked);
    query.refresh();
  }
  const { data } = query;
  return (
    <Page
      title={data ? titleOf(data) : 'Mission'}
      actions={data && <Controls mission={data} onChanged={query.refresh} onAsked={onAsked} />}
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
              <RoomName id={mission.room} />
              {mission.template && <code>{spelt(mission.template)}</code>}
            </p>
            <Why mission={mission} onChanged={query.refresh} />
            {run && <RunNote mission={mission} run={run} />}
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
