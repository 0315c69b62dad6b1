import type { VNode } from 'preact';
import type { SwarmAgent } from '../../../src/operations/swarm.js';
import { counted } from '../../../src/protocol/counted.js';
import { reputationText } from '../../../src/views/confidence-text.js';
import { spentText } from '../../../src/views/spent-text.js';
import { Agent } from '../../ui/agent.js';
import { ProgressBar } from '../../ui/progress-bar.js';
import { spelt } from '../../ui/prose.js';
import { Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';

function Load({ agent: { health, concurrency, holding, load, cappedUntil } }: { agent: SwarmAgent }): VNode {
  if (health === 'gone') return <span class="muted">–</span>;
  return (
    <>
      {concurrency > 0 ? (
        <ProgressBar label="Slots in use" tone="busy" done={Math.round(load * concurrency)} total={concurrency} />
      ) : (
        <span class="muted">no worker slots</span>
      )}
      {holding > 0 && <small class="muted">holds {counted(holding, 'step')} here</small>}
      {cappedUntil !== undefined && (
        <small class="muted">
          daily limit lifts <Time at={cappedUntil} />
        </small>
      )}
    </>
  );
}

export function AgentRow({ agent }: { agent: SwarmAgent }): VNode {
  const { did, health, lastSeenAt, role, reputation, capabilities } = agent;
  const spent = spentText(agent);
  return (
    <tr>
      <th scope="row" class="who">
        <Agent did={did} />
      </th>
      <td class="health">
        <Status status={health} />
        {health === 'failing' && <small class="muted">last {agent.failing?.failures} attempts failed</small>}
        {(health === 'late' || health === 'gone') && (
          <small class="muted">
            seen <Time at={lastSeenAt} />
          </small>
        )}
      </td>
      <td data-label="Role">{role ?? <span class="muted">–</span>}</td>
      <td data-label="Load">
        <Load agent={agent} />
        {spent && <small class="muted">spent {spent}</small>}
      </td>
      <td data-label="Reputation" title="From 0 to 1, as this node sees it. A newcomer has 0.5.">
        {reputationText(reputation)}
      </td>
      <td class="capabilities">
        {capabilities.map((capability) => (
          <bdi key={capability} class="badge idle">
            {spelt(capability)}
          </bdi>
        ))}
      </td>
    </tr>
  );
}
