import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { ChainSummary } from '../../../src/operations/shapes.js';
import { spentText } from '../../../src/views/spent-text.js';
import { Agent, useDirectory } from '../../ui/agent.js';
import { ProgressBar } from '../../ui/progress-bar.js';
import { spelt } from '../../ui/prose.js';
import { lookOf, Status } from '../../ui/status.js';
import { Time } from '../../ui/time.js';

/** The goal is cut to this length, which is more than a row can show. A goal can have 100,000 characters. */
const SHOWN_CHARS = 300;

const startOf = (text: string): string => spelt(text.slice(0, SHOWN_CHARS).toWellFormed());

export function ChainRow({ chain }: { chain: ChainSummary }): VNode {
  const { chain_id, room_id, goal, status, template, cycle, reason, progress } = chain;
  const rooms = useDirectory().self?.rooms ?? [];
  const room = rooms.length > 1 ? rooms.find((one) => one.room_id === room_id) : undefined;
  const about = [
    cycle !== undefined && `mission cycle ${cycle}`,
    template,
    room && `in ${room.name}`,
    spentText(chain),
    reason,
  ]
    .filter(Boolean)
    .join(' · ');
  return (
    <tr>
      <td class="goal">
        <Link href={`/chains/${chain_id}`}>{startOf(goal)}</Link>
        {about && <small class="muted">{startOf(about)}</small>}
      </td>
      <td>
        <Status status={status} />
      </td>
      <td class="steps-done">
        <ProgressBar label="Steps done" tone={lookOf(status).tone} {...progress} />
      </td>
      <td class="leader">
        <Agent did={chain.leader} />
      </td>
      <td class="started muted">
        <Time at={chain.created_at} />
      </td>
    </tr>
  );
}
