/** A chain for people: a graph while it fits on a screen, and a summary by stage when it does not. */
import type { Chain, Step } from '../../operations/shapes.js';
import { isDone, isHeld, isStuck } from '../../rules/chain/records.js';
import { drawLanes, inOrder } from './lanes.js';
import { MARKS, type NameOf, tally } from './status.js';
import { table } from './table.js';
import { counted, elapsed, oneLine } from './text.js';

const MAX_DRAWN_STEPS = 60;
const MAX_LANES = 16;
const MAX_STAGE_ROWS = 24;
const MAX_NOTED_STEPS = 12;
const NOTE_CHARS = 300;

export const parentsOf = ({ depends_on, reviews = [] }: Step): string[] => [...new Set([...depends_on, ...reviews])];

/** The steps whose wait the graph does not explain. A queue is worth a word only when no step is running. */
export function unexplainedWaits(steps: Step[]): Step[] {
  const plain = ['dependencies', 'review', 'chain_failed'];
  if (steps.some(({ status }) => isHeld(status))) plain.push('no_free_agent');
  return steps.filter(({ waiting }) => waiting && !plain.includes(waiting.reason));
}

export function headlineOf({ chain_id, status, progress, created_at, ended_at }: Chain): string {
  const time = ended_at === undefined ? '' : ` in ${elapsed(ended_at - created_at)}`;
  return `${chain_id} ${status}, ${progress.done} of ${counted(progress.total, 'step')} done${time}`;
}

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
  return MARKS[telling?.status ?? 'completed'];
}

function stageLines(ordered: { step: Step; depth: number }[]): string[] {
  const deepest = ordered.reduce((most, { depth }) => Math.max(most, depth), 1);
  const span = Math.ceil(deepest / MAX_STAGE_ROWS);
  const stages = Array.from({ length: Math.ceil(deepest / span) }, (): Step[] => []);
  for (const { step, depth } of ordered) stages[Math.floor((depth - 1) / span)]?.push(step);

  return table(
    stages.map((steps, at) => {
      const [first, last] = [at * span + 1, Math.min(deepest, (at + 1) * span)];
      const others = steps.length > 1 ? ` and ${steps.length - 1} more` : '';
      const label = first === last ? `stage ${first}` : `stages ${first}-${last}`;
      return [markOf(steps), label, tally(steps), oneLine(steps[0]?.step_id ?? '', 40) + others];
    }),
  );
}

function noteLines(steps: Step[], max: number): string[] {
  const waits = new Set(unexplainedWaits(steps));
  const noteOf = (step: Step): string | undefined => (waits.has(step) ? step.waiting?.detail : step.reason);
  const noted = steps.filter(noteOf).toSorted((a, b) => Number(isStuck(b.status)) - Number(isStuck(a.status)));
  const lines = noted.slice(0, max).map((step) => oneLine(`${step.step_id}: ${noteOf(step)}`, NOTE_CHARS));
  return noted.length > max ? [...lines, `and ${noted.length - max} more`] : lines;
}

export function chainLines(chain: Chain, nameOf: NameOf, showsAll: boolean): string[] {
  const ordered = inOrder(
    chain.steps.map((step) => ({ id: step.step_id, parents: parentsOf(step), mark: MARKS[step.status], step })),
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
  const notes = noteLines(chain.steps, showsAll ? Infinity : MAX_NOTED_STEPS);

  return [
    oneLine(chain.goal, NOTE_CHARS),
    oneLine(`${headlineOf(chain)}, led by ${nameOf(chain.leader)}`),
    ...(chain.reason ? [oneLine(`Reason: ${chain.reason}`)] : []),
    '',
    ...body,
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}
