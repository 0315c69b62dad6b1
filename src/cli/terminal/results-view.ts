import { formatDuration } from '../../duration.js';
import type { Chain, Step } from '../../operations/shapes.js';
import { formatBytes } from '../../protocol/limits.js';
import { finalSteps } from '../../views/final-steps.js';
import { spentText } from '../../views/spent-text.js';
import { artifactLine } from './artifact-view.js';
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
