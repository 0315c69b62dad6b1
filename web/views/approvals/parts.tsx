/** What the entries of the inbox and the history show alike. */
import type { ComponentChildren, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Question } from '../../../src/operations/questions.js';
import type { Approval } from '../../../src/operations/shapes.js';
import { withParams } from '../../state/address.js';
import { Actions, Outcome } from '../../ui/actions.js';
import { Agent, useDirectory } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { RoomName } from '../../ui/room-picker.js';
import type { Tone } from '../../ui/status.js';
import { Time } from '../../ui/time.js';
import './request.css';

const GOAL_CHARS = 160;

type Source = Pick<Approval, 'room_id' | 'chain_id' | 'mission_id' | 'step_id' | 'goal'>;

export const routeTo = ({ chain_id, mission_id, step_id }: Source): string =>
  chain_id ? withParams(`/chains/${chain_id}`, { step: step_id }) : `/missions/${mission_id}`;

/** The chain or mission that something belongs to, and its room. */
export function Origin({ of }: { of: Source }): VNode {
  const { goal, room_id } = of;
  return (
    <>
      <Link href={routeTo(of)}>
        {spelt(goal.length > GOAL_CHARS ? `${goal.slice(0, GOAL_CHARS).toWellFormed()}…` : goal)}
      </Link>{' '}
      in <RoomName id={room_id} />
    </>
  );
}

export function Asker({ request }: { request: Approval | Question }): VNode {
  return (
    <>
      Asked by <Agent did={request.asked_by} /> <Time at={request.asked_at} />, for <Origin of={request} />
    </>
  );
}

interface CardProps {
  label: string;
  badge: string;
  tone?: Tone;
  step?: string;
  byline: ComponentChildren;
  children: ComponentChildren;
}

export function EntryCard({ label, badge, tone = 'wait', step, byline, children }: CardProps): VNode {
  const isOver = useContext(Outcome) !== undefined;
  return (
    <article class={`card request${isOver ? ' over' : ''}`} aria-label={spelt(label)}>
      <header>
        <h2>
          <span class={`badge ${isOver ? 'idle' : tone}`}>{spelt(badge)}</span>{' '}
          {step !== undefined && <code>{spelt(step)}</code>}
        </h2>
        <p class="muted">{byline}</p>
      </header>
      {children}
    </article>
  );
}

interface AnswerProps {
  approvers: string[];
  /** What this node has already done, if that waits for the leader, as in "approved this". */
  queued?: string;
  children: ComponentChildren;
}

export function ForApprovers({ approvers, queued, children }: AnswerProps): VNode | null {
  const { self } = useDirectory();
  if (!self) return null;
  return (
    <Actions note={queued && `You have already ${spelt(queued)}. It takes effect when the leader is back.`}>
      {approvers.includes(self.did) ? (
        children
      ) : (
        <p class="row muted others">
          This node is no approver. It waits for{' '}
          {approvers.map((did) => (
            <Agent key={did} did={did} />
          ))}
        </p>
      )}
    </Actions>
  );
}
