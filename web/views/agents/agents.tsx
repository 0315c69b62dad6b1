import type { VNode } from 'preact';
import type { SwarmAgent } from '../../../src/operations/swarm.js';
import { useParam } from '../../state/address.js';
import { Agent } from '../../ui/agent.js';
import { Loaded, Page } from '../../ui/page.js';
import { useShownRoom } from '../../ui/room-picker.js';
import { Alone } from './alone.js';
import { AgentRow } from './row.js';
import { type Swarm, useSwarm } from './use-swarm.js';
import './agents.css';

const isGone = ({ health }: SwarmAgent): boolean => health === 'gone';
const selfFirstGoneLast = (a: SwarmAgent, b: SwarmAgent): number =>
  Number(b.self) - Number(a.self) || Number(isGone(a)) - Number(isGone(b)) || a.name.localeCompare(b.name);

function Members({ room, status: { agents, totals, away } }: { room: string; status: Swarm }): VNode {
  const counts = Object.entries(totals.health).flatMap(([health, count]) => (count > 0 ? `${count} ${health}` : []));
  return (
    <>
      <p class="muted" role="status">
        {counts.join(' · ')}
      </p>
      <div class="card agent-list">
        <table aria-label="Agents">
          <thead>
            <tr>
              <th scope="col">Agent</th>
              <th scope="col">Health</th>
              <th scope="col">Role</th>
              <th scope="col">Load</th>
              <th scope="col">Reputation</th>
              <th scope="col">Capabilities</th>
            </tr>
          </thead>
          <tbody>
            {agents.toSorted(selfFirstGoneLast).map((agent) => (
              <AgentRow key={agent.did} agent={agent} />
            ))}
          </tbody>
        </table>
      </div>
      {away.length > 0 && (
        <section class="card" aria-label="Away">
          <h2>Away</h2>
          <p class="row">
            {away.map((did) => (
              <Agent key={did} did={did} />
            ))}
          </p>
        </section>
      )}
      {agents.every((agent) => agent.self || isGone(agent)) && <Alone room={room} />}
    </>
  );
}

function RoomAgents({ room }: { room: string }): VNode {
  return <Loaded query={useSwarm(room)}>{(status) => <Members room={room} status={status} />}</Loaded>;
}

export function Agents(): VNode {
  const { room, picker } = useShownRoom(useParam('room'));
  return (
    <Page title="Agents" actions={picker}>
      {room && <RoomAgents key={room} room={room} />}
    </Page>
  );
}
