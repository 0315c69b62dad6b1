import { shellWord } from '../../api/command-line.js';
import { SocietyError } from '../../errors.js';
import type { Approval } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { formatBytes } from '../../protocol/limits.js';
import { shortId } from '../ids.js';
import { artifactLine } from './artifact-view.js';
import { findingsLines } from './findings-view.js';
import { promptUntil } from './prompt.js';
import { oneLine, quoted, timestamp } from './text.js';
import { outputText, paramLines, valueText } from './values-view.js';

const SHOWN_CHARS = 20_000;
/** A step after a fan-out has an input for every item. */
const SHOWN_INPUTS = 20;

/** Such as `mission_3fa9c01b.2 publish`. A request for more budget has no step. */
export function placeOf({
  chain_id,
  mission_id,
  step_id,
}: Pick<Approval, 'chain_id' | 'mission_id' | 'step_id'>): string {
  return `${shortId(chain_id ?? mission_id ?? '')} ${step_id ?? ''}`.trim();
}

/** `maxChars` is for each text. Where one is cut, the line says how to see the rest. */
export function approvalLines(approval: Approval, maxChars = SHOWN_CHARS): string[] {
  const {
    id,
    chain_id,
    mission_id = '',
    step_id,
    action,
    goal,
    description,
    details,
    reason,
    inputs,
    asked_at,
  } = approval;
  function shown(text: string): string[] {
    const rest = text.length - maxChars;
    const cut =
      rest > 0 ? [oneLine(`  (${counted(rest, 'more character')}: society-node approvals ${shortId(id)})`)] : [];
    return [...quoted(text.slice(0, maxChars)), ...cut];
  }
  const asker =
    step_id === undefined ? shortId(chain_id ?? mission_id) : `Step "${step_id}" of ${shortId(chain_id ?? '')}`;
  const params = paramLines(approval.params);
  const listed = maxChars === Infinity ? inputs : inputs.slice(0, SHOWN_INPUTS);
  const unlisted = inputs.length - listed.length;
  return [
    oneLine(`${asker} asks to ${action}.${reason ? ` ${reason}` : ''}`),
    ...(description ? shown(description) : []),
    ...(approval.run === undefined ? [] : [oneLine(`It runs the command "${approval.run}".`)]),
    ...(approval.item === undefined ? [] : ['For the item:', ...shown(valueText(approval.item))]),
    ...(params.length > 0 ? ['With the params:', ...shown(params.join('\n'))] : []),
    oneLine(`Asked at ${timestamp(asked_at)}, toward the goal:`),
    ...shown(goal),
    ...(details ? ['Details:', ...shown(details)] : []),
    ...listed
      .flatMap((input) => [input, ...(input.subjects ?? [])])
      .map((input) => ({ ...input, output: outputText(input) }))
      .flatMap(({ step_id: from, memo, omitted_memo, output, artifacts, decision, findings }) => [
        oneLine(decision ? `Review "${from}" says ${decision}.` : `Input from "${from}":`),
        ...(memo ? shown(memo) : []),
        ...(omitted_memo
          ? [
              oneLine(
                `  (a memo of ${formatBytes(omitted_memo.size)}: society-node chain show ${shortId(chain_id ?? '')} --step ${shellWord(from)})`,
              ),
            ]
          : []),
        ...(output === undefined ? [] : shown(output)),
        ...(findings ? shown(findingsLines(findings).join('\n')) : []),
        ...artifacts.flatMap((artifact) => [
          `  ${artifactLine(artifact)}`,
          ...(artifact.content === undefined
            ? [
                oneLine(
                  `  (not shown: society-node ${artifact.kind ? `artifact get ${artifact.cid} -o PATH` : `approvals ${shortId(id)}`})`,
                ),
              ]
            : shown(artifact.content)),
        ]),
      ]),
    ...(unlisted > 0 ? [oneLine(`(${counted(unlisted, 'more input')}: society-node approvals ${shortId(id)})`)] : []),
  ];
}

export const canAsk = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

/**
 * Whether to ask before an irreversible action. A script is not asked, but a person who redirects the output still is.
 */
export function shouldConfirm(yes: boolean | undefined): boolean {
  if (yes || !process.stdin.isTTY) return false;
  if (canAsk()) return true;
  throw new SocietyError('invalid_input', 'Cannot ask you first while stderr is redirected. Add --yes to go ahead.');
}

/** Only a plain yes or no is an answer, since a denial cannot be taken back either. Ctrl-C and Ctrl-D reject. */
export function askToApprove(approval: Approval, signal?: AbortSignal): Promise<boolean> {
  return promptUntil(approvalLines(approval), 'Approve? [y/n] ', signal, (typed) =>
    /^(y|yes|n|no)$/i.test(typed) ? /^y/i.test(typed) : undefined,
  );
}
