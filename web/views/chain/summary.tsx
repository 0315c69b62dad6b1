import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import { outcomeOf, progressAmong, progressText } from '../../../src/views/outcome.js';
import { describeLimits, spentText } from '../../../src/views/spent-text.js';
import { Agent } from '../../ui/agent.js';
import { Prose, spelt } from '../../ui/prose.js';
import { RoomName } from '../../ui/room-picker.js';
import { Status } from '../../ui/status.js';
import { duration, Time } from '../../ui/time.js';
import { Params } from '../../ui/value.js';
import { Commit } from './commit.js';
import type { LiveChain } from './live-chain.js';

/** A phone shows this much of a heading whole. */
const TITLE_CHARS = 70;
/** The reasons that block a whole chain. They are shown at the top, so that nobody has to open a step to find them. */
const CHAIN_WIDE = ['paused', 'budget', 'budget_renewal', 'recovering', 'no_majority', 'leader_offline', 'set_aside'];

/** A short goal, or else the start of its first line. */
export function titleOf(goal: string): string {
  const [line = ''] = goal.trim().split(/[\r\n]/, 1);
  if (line.length <= TITLE_CHARS) return line;
  return `${line
    .slice(0, TITLE_CHARS)
    .replace(/\s+\S{0,20}$/, '')
    .toWellFormed()}…`;
}

export function Summary({ chain }: { chain: LiveChain }): VNode {
  const { goal, status, steps, leader, created_at, ended_at, mission_id, cycle, reason, rerun_of, args, workspace } =
    chain;
  const progress = progressAmong(steps);
  const hold = steps.find(({ waiting }) => waiting && CHAIN_WIDE.includes(waiting.reason))?.waiting;
  return (
    <>
      <p class="row chain-summary">
        <Status status={outcomeOf({ status, progress })} />
        <span>
          {progressText(progress)}
          {ended_at !== undefined && ` in ${duration(ended_at - created_at)}`}
        </span>
        <span class="muted">
          Started <Time at={created_at} />, led by <Agent did={leader} />
        </span>
        <RoomName id={chain.room_id} />
        {spentText(chain) && <span class="muted">Spent: {spentText(chain)}</span>}
        {describeLimits(chain.limits ?? {}).map((limit) => (
          <span key={limit} class="muted">
            Budget: {limit}
          </span>
        ))}
        {workspace && (
          <span class="muted">
            Repository <code>{spelt(workspace.repo)}</code>, from <Commit id={workspace.base} />
          </span>
        )}
        {mission_id && <Link href={`/missions/${mission_id}`}>Cycle {cycle} of its mission</Link>}
        {rerun_of && <Link href={`/chains/${rerun_of}`}>A rerun of an earlier chain</Link>}
      </p>
      {titleOf(goal) !== goal.trim() && (
        <details open class="goal">
          <summary>Goal</summary>
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
          <section aria-label="Goal" tabIndex={0}>
            <Prose text={goal} />
          </section>
        </details>
      )}
      <Params values={args} />
      {reason && <p class={status === 'failed' ? 'note bad' : 'note'}>{spelt(reason)}</p>}
      {hold && <p class="note wait">{spelt(hold.detail)}</p>}
    </>
  );
}
