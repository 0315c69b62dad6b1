/** The rows of a timeline's table of steps, and their figures. */
import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { money } from '../../../src/views/spent-text.js';
import { Agent } from '../../ui/agent.js';
import { spelt } from '../../ui/prose.js';
import { duration } from '../../ui/time.js';
import { merged, type Row, type Span, type StepRow, type Tally } from './time-spent.js';

const AT_ONCE = 25;
/** A bar is never wider than this many pixels, so a smaller gap would not show. */
const BAR_PARTS = 1_000;
const INDENT_PX = 14;

export function costText({ cost, unreported }: Pick<Tally, 'cost' | 'unreported'>): string {
  if (unreported === 0) return cost === null ? '–' : money(cost);
  return cost ? `at least ${money(cost)}` : 'unknown';
}

export function Bar({
  whole: [start, end],
  working,
  waiting,
}: Pick<Row, 'working' | 'waiting'> & { whole: Span }): VNode {
  const partMs = Math.max(1, end - start) / BAR_PARTS;
  const path = (spans: Span[]): string =>
    merged(spans, partMs)
      .map(
        ([from, to]) =>
          `M${((from - start) / partMs).toFixed(1)} 0h${((to - from) / partMs).toFixed(1)}v1H${((from - start) / partMs).toFixed(1)}z`,
      )
      .join('');
  return (
    <svg class="time-bar" viewBox={`0 0 ${BAR_PARTS} 1`} preserveAspectRatio="none" aria-hidden="true">
      <path class="waiting" d={path(waiting)} transform="translate(0 0.3) scale(1 0.4)" />
      <path class="working" d={path(working)} />
    </svg>
  );
}

function Line({
  row,
  whole,
  depth,
  children,
}: {
  row: Row;
  whole: Span;
  depth: number;
  children: ComponentChildren;
}): VNode {
  return (
    <tr>
      <th scope="row" style={{ paddingLeft: depth * INDENT_PX }}>
        {children}
      </th>
      <td class="when">
        <Bar whole={whole} working={row.working} waiting={row.waiting} />
      </td>
      <td>{row.waiting.length > 0 ? duration(row.waitingMs) : '–'}</td>
      <td>{row.attempts > 0 ? duration(row.workingMs) : '–'}</td>
      <td>{costText(row)}</td>
    </tr>
  );
}

const startOf = ({ waiting, working }: Row): number => (working[0] ?? waiting[0])?.[0] ?? Number.MAX_SAFE_INTEGER;

export const ORDERS = {
  start: { label: 'Start', compare: (a: Row, b: Row) => startOf(a) - startOf(b) },
  working: { label: 'Longest work', compare: (a: Row, b: Row) => b.workingMs - a.workingMs },
  waiting: { label: 'Longest wait', compare: (a: Row, b: Row) => b.waitingMs - a.waitingMs },
  cost: { label: 'Highest cost', compare: (a: Row, b: Row) => (b.cost ?? 0) - (a.cost ?? 0) },
};
export type Order = keyof typeof ORDERS;

interface Shared {
  whole: Span;
  order: Order;
  depth: number;
  onOpen(stepId: string): void;
}

function StepLines({ row, ...shared }: Shared & { row: StepRow }): VNode {
  const [isUnfolded, setUnfolded] = useState(false);
  const { whole, depth, onOpen } = shared;
  const { step, own, inside } = row;
  const name = spelt(step.step_id);
  return (
    <>
      <Line row={row} whole={whole} depth={depth}>
        <button
          type="button"
          class="fold"
          aria-label={`${inside.length > 0 ? 'Steps' : 'Attempts'} of ${name}`}
          aria-expanded={isUnfolded}
          disabled={own.length + inside.length === 0}
          onClick={() => setUnfolded(!isUnfolded)}
        >
          {isUnfolded ? '▾' : '▸'}
        </button>
        <button type="button" class="name" onClick={() => onOpen(step.step_id)}>
          {name}
        </button>
      </Line>
      {isUnfolded &&
        own.map((one, at) => (
          <Line key={at} row={one} whole={whole} depth={depth + 1}>
            <span class="attempt-name">
              Attempt {at + 1}, {one.attempt.outcome.replaceAll('_', ' ')}, <Agent did={one.attempt.agent} />
            </span>
          </Line>
        ))}
      {isUnfolded && <StepRows {...shared} rows={inside} depth={depth + 1} />}
    </>
  );
}

export function StepRows({ rows, ...shared }: Shared & { rows: StepRow[] }): VNode {
  const [shown, setShown] = useState(AT_ONCE);
  const sorted = useMemo(() => rows.toSorted(ORDERS[shared.order].compare), [rows, shared.order]);
  return (
    <>
      {sorted.slice(0, shown).map((row) => (
        <StepLines key={row.step.step_id} {...shared} row={row} />
      ))}
      {rows.length > shown && (
        <tr>
          <td class="more" colSpan={5}>
            <button type="button" onClick={() => setShown(shown * 4)}>
              Show more ({(rows.length - shown).toLocaleString('en')} left)
            </button>
          </td>
        </tr>
      )}
    </>
  );
}
