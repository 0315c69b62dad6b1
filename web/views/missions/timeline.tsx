import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { MissionInfo } from '../../../src/operations/missions.js';
import { outcomeOf, progressText } from '../../../src/views/outcome.js';
import { spelt } from '../../ui/prose.js';
import { lookOf, Status } from '../../ui/status.js';
import { duration } from '../../ui/time.js';
import { useWidth } from './use-width.js';
import { count, cycleCount, moment } from './wording.js';
import './timeline.css';

type Cycle = MissionInfo['cycles'][number];

const COLUMN_PX = 44;

const took = ({ startedAt, endedAt = Date.now() }: Cycle): number => Math.max(0, endedAt - startedAt);

function Column({ cycle, longest }: { cycle: Cycle; longest: number }): VNode {
  const { tone, mark } = lookOf(outcomeOf(cycle));
  const length = `${duration(took(cycle))}${cycle.endedAt === undefined ? ' so far' : ''}`;
  const label = `Cycle ${cycle.cycle}, ${outcomeOf(cycle)}, started ${moment(cycle.startedAt)}, ${length}`;
  return (
    <li class={tone} style={{ width: `${COLUMN_PX}px` }}>
      <Link href={`/chains/${cycle.chain_id}`} aria-label={label} title={label}>
        <span class="length" style={{ '--share': took(cycle) / longest }} />
        <span class="mark">{mark}</span>
        {cycle.cycle}
      </Link>
    </li>
  );
}

function Tally({ cycles }: { cycles: readonly Cycle[] }): VNode {
  const groups = [...Map.groupBy(cycles, outcomeOf)];
  return (
    <>
      {groups.map(([status, { length }]) => (
        <span key={status} class="unbroken">
          <Status status={status} /> {groups.length > 1 && count(length)}
        </span>
      ))}
    </>
  );
}

/** As many cycles as fit, oldest on the left. It follows the latest until someone turns back. */
export function Timeline({ mission }: { mission: MissionInfo }): VNode {
  const { cycles, endedAt } = mission;
  const [frame, width] = useWidth();
  const [pinnedEnd, pinEnd] = useState<number>();
  const fitting = Math.max(1, Math.floor(width / COLUMN_PX));
  const end = Math.min(cycles.length, Math.max(fitting, pinnedEnd ?? Infinity));
  const shown = cycles.slice(Math.max(0, end - fitting), end);
  const longest = Math.max(1, ...shown.map(took));
  const turnTo = (next: number): void => pinEnd(next < cycles.length ? next : undefined);
  const [first, last] = [shown[0], shown.at(-1)];

  return (
    <section class="card" aria-label="Cycles">
      <div class="row">
        <h2>
          Cycles <span class="muted">{cycleCount(mission)}</span>
        </h2>
        <Tally cycles={cycles} />
      </div>
      <div ref={frame} class="cycle-timeline">
        {first && last ? (
          <>
            <ol>
              {shown.map((cycle) => (
                <Column key={cycle.cycle} cycle={cycle} longest={longest} />
              ))}
            </ol>
            <p class="muted">
              {[...new Set([moment(first.startedAt), moment(last.startedAt)])].join(' to ')}. The tallest bar is{' '}
              {duration(longest)}.
            </p>
          </>
        ) : (
          <p class="muted">{endedAt === undefined ? 'No cycle has started yet.' : 'It ended before any cycle.'}</p>
        )}
      </div>
      {cycles.length > fitting && (
        <div class="cycle-timeline-pager">
          <button type="button" disabled={end <= fitting} onClick={() => turnTo(end - fitting)}>
            Earlier
          </button>
          <input
            type="range"
            aria-label="Last cycle shown"
            min={fitting}
            max={cycles.length}
            value={end}
            onInput={({ currentTarget }) => turnTo(currentTarget.valueAsNumber)}
          />
          <button type="button" disabled={end === cycles.length} onClick={() => turnTo(end + fitting)}>
            Later
          </button>
        </div>
      )}
      {shown
        .filter(({ progress, reason, note }) => progress || reason || note)
        .map(({ cycle, chain_id, status, progress, reason, note }) => (
          <p key={cycle}>
            <Link href={`/chains/${chain_id}`}>Cycle {cycle}</Link> {outcomeOf({ status, progress })}:{' '}
            <span class="muted">
              {spelt([progress && `${progressText(progress)}.`, reason, note].filter(Boolean).join(' '))}
            </span>
          </p>
        ))}
    </section>
  );
}
