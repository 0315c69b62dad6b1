import { formatDuration } from '../../duration.js';
import type { Chain, Step } from '../../operations/shapes.js';
import { formatBytes } from '../../protocol/limits.js';
import { spentText } from '../../views/spent-text.js';
import { StepTree } from '../../views/step-tree.js';
import { artifactLine } from './artifact-view.js';
import { parentsOf } from './chain-view.js';
import { findingsLines } from './findings-view.js';
import type { NameOf } from './status.js';
import { standingOf } from './status.js';
import { harmless, oneLine, quoted, withLocalTimes } from './text.js';
import { outputText, valueText } from './values-view.js';

type Result = NonNullable<Step['result']>;

const FACT_CHARS = 800;

const bare = (text: string): string[] => [harmless(text.trimEnd())];

function resultLines(result: Result, linesOf = bare): string[] {
  const { memo, omitted_memo, artifacts } = result;
  const output = outputText(result);
  const hasMemo = omitted_memo !== undefined || memo !== '';
  return [
    ...(omitted_memo ? [`[memo, ${formatBytes(omitted_memo.size)}, left out]`] : []),
    ...(!omitted_memo && (hasMemo || output === undefined) ? linesOf(memo) : []),
    ...(output === undefined ? [] : [...(hasMemo ? ['', '[output]'] : []), ...linesOf(output)]),
    ...artifacts.flatMap((artifact) => [
      '',
      artifactLine(artifact),
      ...(artifact.content === undefined ? [] : linesOf(artifact.content)),
    ]),
  ];
}

type Finished = Step & { result: Result };

/** A review judges a result, and a signal with no data only lets the plan go on. */
function isWork(step: Step): step is Finished {
  const { kind, reviews, status, result, wait_for, group } = step;
  if (kind === 'review' || reviews || status !== 'completed' || !result) return false;
  return wait_for === undefined || Boolean(group) || (result.output ?? result.omitted_output ?? null) !== null;
}

/** Those of some siblings on which no other's work builds, directly or by way of reviews, waits and skipped steps. */
function lastWorkOf(steps: readonly Step[]): Finished[] {
  const byId = new Map(steps.map((step) => [step.step_id, step]));
  const work = steps.filter(isWork);
  const used = new Set(work.flatMap(parentsOf));
  for (const id of used) {
    const step = byId.get(id);
    if (step) for (const earlier of parentsOf(step)) used.add(earlier);
  }
  return work.filter(({ step_id }) => !used.has(step_id));
}

const isOnlyData = ({ result }: Finished): boolean =>
  result.memo === '' && !result.omitted_memo && result.artifacts.length === 0;

/** A step with children stands for the last of them. If they gave only data, its own output holds all of that. */
function deliveredBy(step: Finished, tree: StepTree<Step>): Finished[] {
  const children = tree.childrenOf(step);
  const isRounds = step.repeat !== undefined && step.for_each === undefined;
  const inside = lastWorkOf(isRounds ? children.slice(-1) : children).flatMap((child) => deliveredBy(child, tree));
  const isExpansion = step.expands && !step.repeat && step.for_each === undefined;
  const holdsAll = !isExpansion && !step.result.omitted_output && inside.every(isOnlyData);
  return inside.length === 0 || holdsAll ? [step] : inside;
}

export function finalSteps({ steps }: Chain): Finished[] {
  const tree = new StepTree(steps);
  return lastWorkOf(tree.childrenOf()).flatMap((step) => deliveredBy(step, tree));
}

/** A single result comes with no heading, so that it can be redirected to a file. */
export function finalResultLines(chain: Chain): string[] {
  const finals = finalSteps(chain);
  const [only] = finals;
  if (only && finals.length === 1) return resultLines(only.result);
  return finals.flatMap(({ step_id, result }) => [`## ${oneLine(step_id)}`, '', ...resultLines(result), '']);
}

/** What the plan says of a step besides its description, and what it was given. */
function flowLines({ parent, for_each, when, repeat, wait_for, sleep, run, kept, item }: Step): string[] {
  const facts = [
    parent !== undefined && `Part of: ${parent}`,
    for_each !== undefined && `For each of: ${typeof for_each === 'string' ? for_each : JSON.stringify(for_each)}`,
    when !== undefined && `When: ${when}`,
    repeat && `Until: ${repeat.until} (at most ${repeat.max} rounds)`,
    wait_for !== undefined && `Signal: ${wait_for}`,
    sleep !== undefined && `Sleep: ${formatDuration(sleep)}`,
    run !== undefined && `Command: ${run}`,
    kept && 'Its result was kept from the chain that this one reruns.',
  ];
  return [
    ...facts.flatMap((fact) => (fact ? oneLine(fact, FACT_CHARS) : [])),
    ...(item === undefined ? [] : ['Item:', ...quoted(valueText(item))]),
  ];
}

export function stepLines(step: Step, nameOf: NameOf): string[] {
  const { step_id, kind, status, description, history, result, reason, waiting } = step;
  const spent = spentText(step);
  const standing = waiting ? `${status}: ${withLocalTimes(waiting.detail)}` : standingOf(status, reason);
  return [
    oneLine(`${step_id} (${kind}) ${standing}`),
    ...(description ? quoted(description) : []),
    ...flowLines(step),
    ...(spent ? [`Spent: ${spent}`] : []),
    '',
    ...history.map(({ agent, outcome, decision, detail }, at) =>
      oneLine(
        `${at + 1}. ${nameOf(agent)}: ${decision && outcome === 'accepted' ? `verdict ${decision}` : outcome}${detail ? `: ${detail}` : ''}`,
      ),
    ),
    ...(result
      ? ['', ...(result.decision ? [`Verdict: ${result.decision}`] : []), ...resultLines(result, quoted)]
      : []),
    ...(result?.findings ? ['', ...findingsLines(result.findings)] : []),
  ];
}
