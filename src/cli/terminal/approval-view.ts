import { createInterface } from 'node:readline/promises';
import { SocietyError } from '../../errors.js';
import type { Approval } from '../../operations/shapes.js';
import { formatBytes } from '../../protocol/limits.js';
import { harmless, oneLine } from './text.js';

const SHOWN_CHARS = 4_000;

/** Behind a bar, so that an agent's text cannot pass for part of the request. */
function quoted(text: string): string[] {
  const lines = harmless(text.slice(0, SHOWN_CHARS).trimEnd()).split('\n');
  const cut = text.length > SHOWN_CHARS ? [`  (${text.length - SHOWN_CHARS} more characters are not shown)`] : [];
  return [...lines.map((line) => `  │ ${line}`), ...cut];
}

export function approvalLines({ step_id, action, description, details, reason, inputs }: Approval): string[] {
  return [
    oneLine(`Step "${step_id}" asks to ${action}.${reason ? ` ${reason}` : ''}`),
    ...quoted(description),
    ...(details ? ['Details:', ...quoted(details)] : []),
    ...inputs
      .flatMap((input) => [input, ...(input.subjects ?? [])])
      .flatMap(({ step_id: from, memo, artifacts, decision }) => [
        oneLine(decision ? `Review "${from}" says ${decision}.` : `Input from "${from}":`),
        ...(memo ? quoted(memo) : []),
        ...artifacts.map(({ artifact_type, size, cid }) =>
          oneLine(`  [${artifact_type}, ${formatBytes(size)}, ${cid}]`),
        ),
      ]),
  ];
}

export const canAsk = (): boolean => process.stdin.isTTY === true && process.stderr.isTTY === true;

/** Only a plain yes or no is an answer, since a denial cannot be taken back either. Ctrl-C and Ctrl-D reject. */
export async function askToApprove(approval: Approval, signal?: AbortSignal): Promise<boolean> {
  process.stderr.write(`\n${approvalLines(approval).join('\n')}\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  try {
    for (;;) {
      const answer = await Promise.race([terminal.question('Approve? [y/n] ').catch(() => undefined), closed]);
      if (answer === undefined) {
        process.stderr.write('\n');
        throw new SocietyError('aborted', 'Interrupted with no answer.');
      }
      if (/^(y|yes|n|no)$/i.test(answer.trim())) return /^y/i.test(answer.trim());
    }
  } finally {
    terminal.close();
  }
}
