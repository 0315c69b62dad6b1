import type { Chain, Step } from '../../operations/shapes.js';
import { formatBytes } from '../../protocol/limits.js';
import { artifactLine } from './artifact-view.js';
import { parentsOf } from './chain-view.js';
import { findingsLines } from './findings-view.js';
import type { NameOf } from './status.js';
import { standingOf } from './status.js';
import { harmless, oneLine, quoted, withLocalTimes } from './text.js';

type Result = NonNullable<Step['result']>;

const bare = (text: string): string[] => [harmless(text.trimEnd())];

function resultLines({ memo, omitted_memo, artifacts }: Result, linesOf = bare): string[] {
  return [
    ...(omitted_memo ? [`[memo, ${formatBytes(omitted_memo.size)}, left out]`] : linesOf(memo)),
    ...artifacts.flatMap((artifact) => [
      '',
      artifactLine(artifact),
      ...(artifact.content === undefined ? [] : linesOf(artifact.content)),
    ]),
  ];
}

/** The work steps that no other work depends on. A review at the end of a plan judges the result, so it is left out. */
export function finalSteps({ steps }: Chain): (Step & { result: Result })[] {
  const byId = new Map(steps.map((step) => [step.step_id, step]));
  const work = steps.filter(
    (step): step is Step & { result: Result } =>
      step.kind !== 'review' && step.status === 'completed' && step.result !== undefined,
  );
  const used = new Set(work.flatMap(parentsOf).flatMap((id) => byId.get(id)?.reviews ?? id));
  return work.filter(({ step_id }) => !used.has(step_id));
}

/** A single result comes with no heading, so that it can be redirected to a file. */
export function finalResultLines(chain: Chain): string[] {
  const finals = finalSteps(chain);
  const [only] = finals;
  if (only && finals.length === 1) return resultLines(only.result);
  return finals.flatMap(({ step_id, result }) => [`## ${oneLine(step_id)}`, '', ...resultLines(result), '']);
}

export function stepLines(step: Step, nameOf: NameOf): string[] {
  const { step_id, kind, status, description, history, result, reason, waiting } = step;
  const standing = waiting ? `${status}: ${withLocalTimes(waiting.detail)}` : standingOf(status, reason);
  return [
    oneLine(`${step_id} (${kind}) ${standing}`),
    ...quoted(description),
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
