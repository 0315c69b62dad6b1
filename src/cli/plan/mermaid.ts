/** A checked plan as a Mermaid flowchart. Nodes get IDs of their own, so a step's ID is only ever the text of a label. */
import { formatDuration } from '../../duration.js';
import { counted } from '../../protocol/counted.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { innerFormOf, judges } from '../../rules/flow/forms.js';
import { oneLine } from '../terminal/text.js';

const NOTE_CHARS = 80;

/** Marks that Mermaid, Markdown or HTML could act on. Underscores inside a word and most other punctuation are inert. */
const ACTIVE =
  /[^\p{L}\p{M}\p{N} _.,'=!?/()[\]+|-]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|(?<=\])\(|^[-+]|(?<=^\d+)[.)]|(?<=direction) |(?<=www)\./giu;
const ENTITIES: Record<string, string> = { '"': 'quot', '&': 'amp', '<': 'lt', '>': 'gt' };

const escaped = (text: string): string => text.replace(ACTIVE, (mark) => `#${ENTITIES[mark] ?? mark.codePointAt(0)};`);

function notesOf(step: PlanStep): string[] {
  const { for_each, max_parallel, when, repeat, wait_for, timeout_ms, sleep, run, action, expands } = step;
  const timeout = timeout_ms === undefined ? '' : `, up to ${formatDuration(timeout_ms)}`;
  const notes = [
    for_each !== undefined &&
      `for each of ${typeof for_each === 'string' ? for_each : counted(for_each.length, 'item')}`,
    max_parallel !== undefined && `${max_parallel} at a time`,
    when !== undefined && `when ${when}`,
    repeat && `up to ${counted(repeat.max, 'round')}, until ${repeat.until}`,
    wait_for !== undefined && `waits for ${wait_for}${timeout}`,
    sleep !== undefined && `sleeps ${formatDuration(sleep)}`,
    run !== undefined && `runs ${run}`,
    action !== undefined && `action ${action}`,
    expands && 'may add steps',
  ];
  return notes.flatMap((note) => (note ? oneLine(note, NOTE_CHARS) : []));
}

function bracketsOf(step: PlanStep): [string, string] {
  if (judges(step)) return ['{{', '}}'];
  if (step.for_each !== undefined || step.repeat) return ['[[', ']]'];
  return innerFormOf(step) === 'agent' ? ['[', ']'] : ['([', '])'];
}

export function mermaidLines(plan: readonly PlanStep[]): string[] {
  const nodes: string[] = [];
  const edges: string[] = [];
  let count = 0;

  /** `outer` gives the node of a step in the groups around these. */
  function draw(steps: readonly PlanStep[], indent: string, outer: (id: string) => string | undefined): void {
    const own = new Map(steps.map(({ step_id }) => [step_id, `s${++count}`]));
    const nodeOf = (id: string): string | undefined => own.get(id) ?? outer(id);
    for (const step of steps) {
      const { step_id, depends_on, reviews = [], when } = step;
      const node = nodeOf(step_id);
      const label = [oneLine(step_id), ...notesOf(step)].map(escaped);
      const arrow = when === undefined ? '-->' : '-.->';
      for (const id of depends_on) if (!reviews.includes(id)) edges.push(`  ${nodeOf(id)} ${arrow} ${node}`);
      for (const id of reviews) edges.push(`  ${nodeOf(id)} <${arrow}|review| ${node}`);
      if (step.steps) {
        // A second line in a group's title would be drawn under its steps.
        nodes.push(`${indent}subgraph ${node}["${label.join(' · ')}"]`);
        draw(step.steps, `${indent}  `, nodeOf);
        nodes.push(`${indent}end`);
      } else {
        const [open, close] = bracketsOf(step);
        nodes.push(`${indent}${node}${open}"${label.join('<br>')}"${close}`);
      }
    }
  }

  draw(plan, '  ', () => undefined);
  return ['flowchart TD', ...nodes, ...edges];
}
