import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { progressText } from '../../../src/views/outcome.js';
import { type Freshness, useQuery } from '../../api/query.js';
import { List } from '../../ui/list/list.js';
import { Note } from '../../ui/list/note.js';
import { useListSearch } from '../../ui/list/search.js';
import type { Rows } from '../../ui/list/steady-rows.js';
import { Page } from '../../ui/page.js';
import { RoomName } from '../../ui/room-picker.js';
import { Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';
import { waitText } from '../chains/wait-text.js';
import { count, titleOf } from './wording.js';

const STATUSES = ['created', 'running', 'paused', 'completed', 'failed'] as const;

const FRESHNESS: Freshness = {
  on: ({ type }) => ['mission', 'approval', 'question', 'peer', 'leader', 'room'].includes(type),
  everyMs: 5_000,
};

/** The waits of a mission that is getting on. */
const MOVING = ['cadence', 'planning', 'deciding', 'backoff', 'no_free_agent', 'no_healthy_agent', 'sleep'];

function Row({ mission }: { mission: MissionInfo }): VNode {
  const { id, name, goal, room, status, reason, waiting, nextCycleAt, cycles, maxCycles } = mission;
  const latest = cycles.at(-1);
  const stuck = waiting && !MOVING.includes(waiting.reason) ? waitText(waiting) : undefined;
  const undone = latest?.progress && `Cycle ${latest.cycle}: ${progressText(latest.progress)}`;
  return (
    <tr>
      <td class="title">
        <Link href={`/missions/${id}`}>{titleOf(mission)}</Link>
        <Note stuck={stuck} facts={[name && goal, reason]} />
      </td>
      <td class="state">
        <Status status={status} />
        <small class="why wait" title={undone}>
          {undone}
        </small>
      </td>
      <td>
        {latest ? `Cycle ${count(latest.cycle)}` : 'No cycle'}
        {maxCycles && ` of ${count(maxCycles)}`}
        <small class="muted">
          {nextCycleAt !== undefined && nextCycleAt > Date.now() && (
            <>
              next <Time at={nextCycleAt} />
            </>
          )}
        </small>
      </td>
      <td>
        <RoomName id={room} />
      </td>
    </tr>
  );
}

const ROWS: Rows<MissionInfo> = {
  columns: [
    ['Mission', 'title'],
    ['Status', 'state'],
    ['Cycles', 'cycles'],
    ['Room', 'room'],
  ],
  idOf: ({ id }) => id,
  row: (mission) => <Row key={mission.id} mission={mission} />,
  useFresh: (id) => useQuery('searchMissions', { text: id }, FRESHNESS).data?.items.find((one) => one.id === id),
};

export function MissionList(): VNode {
  const search = useListSearch(STATUSES, 'unfinished');
  const query = useQuery('searchMissions', search, FRESHNESS);
  const create = (
    <Link href="/missions/new" class="button primary">
      New mission
    </Link>
  );
  return (
    <Page title="Missions" actions={create}>
      <List
        noun="missions"
        hint="Search by name, goal or ID"
        statuses={STATUSES}
        search={search}
        query={query}
        rows={ROWS}
      >
        <p>A mission runs a chain again and again, each cycle building on the last.</p>
        <p>
          <Link href="/missions/new">Create one</Link>, or run <code>society-node mission create</code>.
        </p>
      </List>
    </Page>
  );
}
