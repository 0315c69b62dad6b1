/** What a request for approval and a question show alike. */
import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { Question } from '../../../src/operations/questions.js';
import type { Approval } from '../../../src/operations/shapes.js';
import { Agent, useDirectory } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { Time } from '../../ui/time.js';

const GOAL_CHARS = 160;

export function Asker({ request }: { request: Approval | Question }): VNode {
  const { asked_by, asked_at, chain_id, mission_id, goal } = request;
  return (
    <p class="muted">
      Asked by <Agent did={asked_by} /> <Time at={asked_at} />, for{' '}
      <Link href={chain_id ? `/chains/${chain_id}` : `/missions/${mission_id}`}>
        {spelt(goal.length > GOAL_CHARS ? `${goal.slice(0, GOAL_CHARS)}…` : goal)}
      </Link>
    </p>
  );
}

export function ForApprovers({ approvers, children }: { approvers: string[]; children: VNode }): VNode {
  const { self } = useDirectory();
  if (self && approvers.includes(self.did)) return children;
  return (
    <p class="row muted">
      This node is no approver. It waits for{' '}
      {approvers.map((did) => (
        <Agent key={did} did={did} />
      ))}
    </p>
  );
}
