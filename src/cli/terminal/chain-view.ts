/** A chain for people: a graph while it fits on a screen, and a summary by stage when it does not. */

import type { Chain, Step } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { isDone, isHeld, isStuck } from '../../rules/chain/records.js';
import { drawLanes, inOrder } from './lanes.js';
import { markFor, type NameOf, tally } from './status.js';
import { table } from './table.js';
import { elapsed, oneLine, withLocalTimes } from './text.js';

const MAX_DRAWN_STEPS = 60;
const MAX_LANES = 16;
const MAX_STAGE_ROWS = 24;
const MAX_NOTES = 12;
const GOAL_CHARS = 300;
const NOTE_CHARS = 800;

export const parentsOf = ({ depends_on, reviews = [] }: Step): string[] => [...new Set([...depends_on, ...reviews])];

/**
 * The steps whose wait the graph does not explain. Waiting for a free agent is mentioned only when no step is running.
 */
export function unexplainedWaits(steps: Step[]): Step[] {
  const plain = ['dependencies', 'review', 'chain_failed'];
  if (steps.some(({ status }) => isHeld(status))) plain.push('no_free_agent');
  return steps.filter(({ waiting }) => waiting && !plain.includes(waiting.reason));
}

export function headlineOf({ chain_id, status, progress, created_at, ended_at }: Chain): string {
  const time = ended_at === undefined ? '' : ` in ${elapsed(ended_at - created_at)}`;
  return `${chain_id} ${status}, ${progress.done.toLocaleString('en')} of ${counted(progress.total, 'step')} done${time}`;
}

const firstOf = (first: string, count: number): string => (count > 1 ? `${first} and ${count - 1} more` : first);

function stepRow(step: Step, graph: string, nameOf: NameOf): string[] {
  const attempts = step.attempts > 1 ? `attempt ${step.attempts}` : '';
  const kind = step.kind === 'task' ? '' : ` (${step.kind})`;
  return [graph, step.step_id + kind, step.status, nameOf(step.assigned_to), attempts];
}

function markOf(steps: Step[]): string {
  const telling =
    steps.find(({ status }) => isStuck(status)) ??
    steps.find(({ status }) => isHeld(status)) ??
    steps.find(({ status }) => !isDone(status));
  return markFor(telling?.status ?? 'completed');
}

function stageLines(ordered: { step: Step; depth: number }[]): string[] {
  const deepest = ordered.reduce((most, { depth }) => Math.max(most, depth), 1);
  const span = Math.ceil(deepest / MAX_STAGE_ROWS);
  const stages = Array.from({ length: Math.ceil(deepest / span) }, (): Step[] => []);
  for (const { step, depth } of ordered) stages[Math.floor((depth - 1) / span)]?.push(step);

  return table(
    stages.map((steps, at) => {
      const [first, last] = [at * span + 1, Math.min(deepest, (at + 1) * span)];
      const label = first === last ? `stage ${first}` : `stages ${first}-${last}`;
      return [markOf(steps), label, tally(steps), firstOf(oneLine(steps[0]?.step_id ?? '', 40), steps.length)];
    }),
  );
}

/** Steps with the same note share a line, under a name such as `draft and 2 more`. */
export function groupedByNote(steps: Step[], noteOf: (step: Step) => string | undefined): Map<string, string> {
  const groups = new Map<string, { first: string; count: number }>();
  for (const step of steps) {
    const note = noteOf(step);
    const { first, count } = groups.get(note ?? '') ?? { first: step.step_id, count: 0 };
    if (note) groups.set(note, { first, count: count + 1 });
  }
  return new Map([...groups].map(([note, { first, count }]) => [note, firstOf(first, count)]));
}

function noteLines(steps: Step[], max: number): string[] {
  const waits = new Set(unexplainedWaits(steps));
  const failedFirst = steps.toSorted((a, b) => Number(isStuck(b.status)) - Number(isStuck(a.status)));
  const notes = [...groupedByNote(failedFirst, (step) => (waits.has(step) ? step.waiting?.detail : step.reason))];
  const lines = notes.slice(0, max).map(([note, who]) => oneLine(`${who}: ${withLocalTimes(note)}`, NOTE_CHARS));
  return notes.length > max ? [...lines, `and ${counted(notes.length - max, 'more note')}`] : lines;
}

export function chainLines(chain: Chain, nameOf: NameOf, showsAll: boolean): string[] {
  const ordered = inOrder(
    chain.steps.map((step) => ({ id: step.step_id, parents: parentsOf(step), mark: markFor(step.status), step })),
  );
  const isListed = showsAll || ordered.length <= MAX_DRAWN_STEPS;
  const graph = isListed ? drawLanes(ordered, MAX_LANES) : undefined;
  const body = isListed
    ? table(
        ordered.map(({ step, mark, parents }, at) => [
          ...stepRow(step, graph?.[at] ?? mark, nameOf),
          graph || parents.length === 0 ? '' : oneLine(`after ${parents.join(', ')}`, 80),
        ]),
      )
    : [...stageLines(ordered), '', 'A stage holds the steps at one depth of the graph. --all lists every step.'];
  const notes = noteLines(chain.steps, showsAll ? Infinity : MAX_NOTES);

  return [
    oneLine(chain.goal, GOAL_CHARS),
    oneLine(`${headlineOf(chain)}, led by ${nameOf(chain.leader)}`),
    ...(chain.reason ? [oneLine(`Reason: ${chain.reason}`)] : []),
    '',
    ...body,
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}
