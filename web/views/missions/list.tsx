import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { useQuery } from '../../api/query.js';
import { Empty, Loaded, Page } from '../../ui/page.js';
import { Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';
import { cycleCount, shortened, titleOf } from './wording.js';

const MISSIONS_AT_ONCE = 50;
const REFRESH_MS = 5_000;

const hasEnded = ({ endedAt }: MissionInfo): number => Number(endedAt !== undefined);

function Row({ mission }: { mission: MissionInfo }): VNode {
  const { id, name, goal, status, waiting, nextCycleAt } = mission;
  const isHeldUp = waiting && waiting.reason !== 'cadence' && waiting.reason !== status;
  return (
    <tr>
      <td>
        <Link href={`/missions/${id}`}>{titleOf(mission)}</Link>
        {name && <p class="muted">{shortened(goal)}</p>}
      </td>
      <td class="unbroken">
        <Status status={status} />
        {isHeldUp && <p class="muted">waits: {waiting.reason.replaceAll('_', ' ')}</p>}
      </td>
      <td class="unbroken wide-only">{cycleCount(mission)}</td>
      <td class="unbroken wide-only">{nextCycleAt === undefined ? '–' : <Time at={nextCycleAt} />}</td>
    </tr>
  );
}

export function MissionList(): VNode {
  const missions = useQuery(
    'listMissions',
    {},
    { on: ({ type }) => ['mission', 'approval', 'question', 'room'].includes(type), everyMs: REFRESH_MS },
  );
  const [shown, setShown] = useState(MISSIONS_AT_ONCE);
  const create = (
    <Link href="/missions/new" class="button primary">
      New mission
    </Link>
  );
  return (
    <Page title="Missions" actions={create}>
      <Loaded query={missions}>
        {(all) =>
          all.length === 0 ? (
            <Empty title="No missions yet">
              <p>A mission runs a chain again and again, each cycle building on the last.</p>
              <p>
                <Link href="/missions/new">Create one</Link>, or run <code>society-node mission create</code>.
              </p>
            </Empty>
          ) : (
            <div class="card">
              <table>
                <thead>
                  <tr>
                    <th>Mission</th>
                    <th>Status</th>
                    <th class="wide-only">Cycles</th>
                    <th class="wide-only">Next cycle</th>
                  </tr>
                </thead>
                <tbody>
                  {all
                    .toSorted((a, b) => hasEnded(a) - hasEnded(b) || b.createdAt - a.createdAt)
                    .slice(0, shown)
                    .map((mission) => (
                      <Row key={mission.id} mission={mission} />
                    ))}
                </tbody>
              </table>
              {all.length > shown && (
                <button type="button" onClick={() => setShown(shown + MISSIONS_AT_ONCE)}>
                  Show more ({all.length - shown} left)
                </button>
              )}
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}
