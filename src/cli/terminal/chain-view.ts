/** A chain for people: a graph while it fits on a screen, and a summary by stage when it does not. */

import type { Chain, Step } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { isDone, isHeld, isStuck } from '../../rules/chain/records.js';
import { parentsOf } from '../../views/final-steps.js';
import { outcomeOf, progressText } from '../../views/outcome.js';
import { describeLimits, spentText } from '../../views/spent-text.js';
import { StepTree } from '../../views/step-tree.js';
import { shortId } from '../ids.js';
import { drawLanes, inOrder } from './lanes.js';
import { markFor, type NameOf, tally } from './status.js';
import { table } from './table.js';
import { elapsed, oneLine, withLocalTimes, wroteAgo } from './text.js';
import { briefValue, countsText, paramLines } from './values-view.js';

const MAX_DRAWN_STEPS = 60;
const MAX_LANES = 16;
const MAX_STAGE_ROWS = 24;
const MAX_NOTES = 12;
/** A longer fan-out shows only its counts and its first failures. */
const MAX_LISTED_ITEMS = 5;
const VALUE_CHARS = 40;
const GOAL_CHARS = 300;
const NOTE_CHARS = 800;

/**
 * The steps whose wait the graph does not explain. Waiting for a free agent is mentioned only when no step is running.
 */
export function unexplainedWaits(steps: Step[]): Step[] {
  const plain = ['dependencies', 'review', 'chain_failed'];
  const tree = new StepTree(steps);
  if (steps.some((step) => tree.isWithAgent(step))) plain.push('no_free_agent');
  return steps.filter(({ waiting }) => waiting && !plain.includes(waiting.reason));
}

export function headlineOf({ chain_id, status, progress, created_at, ended_at }: Chain): string {
  const time = ended_at === undefined ? '' : ` in ${elapsed(ended_at - created_at)}`;
  return `${chain_id} ${outcomeOf({ status, progress })}, ${progressText(progress)}${time}`;
}

const firstOf = (first: string, count: number): string => (count > 1 ? `${first} and ${count - 1} more` : first);

function remarksOf(step: Step, tree: StepTree<Step>): string {
  const { attempts, kept, item, for_each, status, result } = step;
  const hasChildren = tree.childrenOf(step).length > 0;
  const wroteAt = [step, ...tree.descendantsOf(step)].reduce((at, one) => Math.max(at, one.last_output_at ?? 0), 0);
  const remarks = [
    for_each !== undefined && (hasChildren || status === 'completed') && countsText(tree.countsOf(step)),
    attempts > 1 && `attempt ${attempts}`,
    wroteAt > 0 && wroteAgo(wroteAt),
    kept && 'kept',
    spentText(step),
    item !== undefined && `item ${briefValue(item, VALUE_CHARS)}`,
    !hasChildren &&
      for_each === undefined &&
      result?.output !== undefined &&
      `output ${briefValue(result.output, VALUE_CHARS)}`,
  ];
  return remarks.filter(Boolean).join(', ');
}

function stepRow(step: Step, tree: StepTree<Step>, nameOf: NameOf): string[] {
  const kind = step.kind === 'task' ? '' : ` (${step.kind})`;
  return [step.step_id + kind, step.status, nameOf(step.assigned_to), remarksOf(step, tree)];
}

interface Inner {
  step: Step;
  depth: number;
}

/** The steps to list under one. `maxItems` is the longest fan-out, or run of rounds, that is listed whole. */
function listedUnder(parent: Step, tree: StepTree<Step>, maxItems: number, depth = 1): Inner[] {
  const children = tree.childrenOf(parent);
  const isLong = children.length > maxItems;
  if (isLong && parent.for_each !== undefined) {
    const stuck = tree.descendantsOf(parent).filter(({ status }) => isStuck(status));
    return stuck.slice(0, MAX_LISTED_ITEMS).map((step) => ({ step, depth }));
  }
  const listed = isLong && parent.repeat ? children.slice(-1) : children;
  return listed.flatMap((step) => [{ step, depth }, ...listedUnder(step, tree, maxItems, depth + 1)]);
}

function markOf(steps: Step[]): string {
  const telling =
    steps.find(({ status }) => isStuck(status)) ??
    steps.find(({ status }) => isHeld(status)) ??
    steps.find(({ status }) => !isDone(status)) ??
    steps.find(({ status, skip_cause }) => status === 'skipped' && skip_cause !== 'not_taken') ??
    steps.find(({ status }) => status === 'completed') ??
    steps[0];
  return markFor(telling?.status ?? 'completed');
}

function stageLines(ordered: Inner[], tree: StepTree<Step>): string[] {
  const deepest = ordered.reduce((most, { depth }) => Math.max(most, depth), 1);
  const span = Math.ceil(deepest / MAX_STAGE_ROWS);
  const stages = Array.from({ length: Math.ceil(deepest / span) }, (): Step[] => []);
  for (const { step, depth } of ordered) {
    // A step that waits for its children is with no agent, so it is counted by them.
    for (const one of [step, ...tree.descendantsOf(step)])
      if (!isHeld(one.status) || tree.isWithAgent(one)) stages[Math.floor((depth - 1) / span)]?.push(one);
  }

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

function graphLines(steps: Step[], nameOf: NameOf, showsAll: boolean): string[] {
  const tree = new StepTree(steps);
  const ordered = inOrder(
    tree.childrenOf().map((step) => ({ id: step.step_id, parents: parentsOf(step), mark: markFor(step.status), step })),
  );
  const listings = (showsAll ? [Infinity] : [MAX_LISTED_ITEMS, 0]).map((maxItems) =>
    ordered.map((one) => ({ ...one, inside: listedUnder(one.step, tree, maxItems) })),
  );
  const listed = listings.find(
    (all) => showsAll || all.reduce((rows, { inside }) => rows + 1 + inside.length, 0) <= MAX_DRAWN_STEPS,
  );
  if (!listed)
    return [
      ...stageLines(ordered, tree),
      '',
      'A stage holds the steps at one depth of the graph. --all lists every step.',
    ];

  const graph = drawLanes(
    listed.map((one) => ({ ...one, rowsBelow: one.inside.length })),
    MAX_LANES,
  );
  const rows = listed.flatMap(({ step, mark, parents, inside }) => [
    [
      mark,
      ...stepRow(step, tree, nameOf),
      graph || parents.length === 0 ? '' : oneLine(`after ${parents.join(', ')}`, 80),
    ],
    ...inside.map(({ step: child, depth }) => {
      const [name, ...rest] = stepRow(child, tree, nameOf);
      return ['', `${'  '.repeat(depth - 1)}${markFor(child.status)} ${name}`, ...rest];
    }),
  ]);
  const lines = table(rows.map(([mark = '', ...cells], at) => [graph?.[at] ?? mark, ...cells]));
  const unlisted = steps.length - rows.length;
  return unlisted > 0 ? [...lines, '', `--all lists ${counted(unlisted, 'more step')}.`] : lines;
}

export function chainLines(chain: Chain, nameOf: NameOf, showsAll: boolean): string[] {
  const notes = noteLines(chain.steps, showsAll ? Infinity : MAX_NOTES);
  const spent = spentText(chain);
  const params = paramLines(chain.args).map((line) => oneLine(line, showsAll ? Infinity : 2 * VALUE_CHARS));
  return [
    oneLine(chain.goal, GOAL_CHARS),
    oneLine(`${headlineOf(chain)}, led by ${nameOf(chain.leader)}`),
    ...(chain.rerun_of ? [oneLine(`A rerun of ${shortId(chain.rerun_of)}`)] : []),
    ...(chain.workspace
      ? [oneLine(`Workspace: ${chain.workspace.repo}, from commit ${chain.workspace.base.slice(0, 12)}`)]
      : []),
    ...(params.length > 0 ? [`Params: ${params.join(', ')}`] : []),
    ...(spent ? [`Spent: ${spent}`] : []),
    ...describeLimits(chain.limits ?? {}).map((limit) => `Budget: ${limit}`),
    ...(chain.reason ? [oneLine(`Reason: ${chain.reason}`)] : []),
    '',
    ...graphLines(chain.steps, nameOf, showsAll),
    ...(notes.length > 0 ? ['', ...notes] : []),
  ];
}
