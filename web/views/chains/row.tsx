import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { FoundChain } from '../../../src/operations/search.js';
import { outcomeOf, progressText } from '../../../src/views/outcome.js';
import { spentText } from '../../../src/views/spent-text.js';
import { Agent } from '../../ui/agent.js';
import { Note, startOf } from '../../ui/list/note.js';
import { ProgressBar } from '../../ui/progress-bar.js';
import { RoomName } from '../../ui/room-picker.js';
import { lookOf, Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';
import { waitText } from './wait-text.js';

export function ChainRow({ chain }: { chain: FoundChain }): VNode {
  const { chain_id, room_id, goal, template, cycle, reason, progress, stuck } = chain;
  const outcome = outcomeOf(chain);
  return (
    <tr>
      <td class="title">
        <Link href={`/chains/${chain_id}`}>{startOf(goal)}</Link>
        <Note
          stuck={stuck && `${stuck.step_id}: ${waitText(stuck)}`}
          facts={[cycle !== undefined && `mission cycle ${cycle}`, reason, template, spentText(chain)]}
        />
      </td>
      <td class="state">
        <Status status={outcome} />{' '}
        <ProgressBar
          label="Steps done"
          tone={lookOf(outcome).tone}
          done={progress.done}
          total={progress.total - (progress.not_taken ?? 0)}
        >
          <small title={progressText(progress)}>{progressText(progress)}</small>
        </ProgressBar>
      </td>
      <td>
        <Agent did={chain.leader} />
        <small>
          <RoomName id={room_id} />
        </small>
      </td>
      <td class="muted">
        <Time at={chain.created_at} />
      </td>
    </tr>
  );
}
