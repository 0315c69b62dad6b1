/**
 * Reads the answer of a command or a model. Thinking and terminal codes are removed, the work's own text is never
 * cut, and anything that may be a failure or a rejection is never read as a success or an approval.
 */
import type { WorkOutcome } from '../operations/engine.js';
import type { HeldStep } from '../operations/shapes.js';
import type { Usage } from '../rules/mission/reflection.js';
import { hasForeignKeys, isShown } from './answers/failure.js';
import { usageOf } from './answers/fields.js';
import { Answer, type Found, valuesOf } from './answers/objects.js';
import { readResult } from './answers/result.js';
import { withoutTerminalCodes } from './answers/terminal.js';
import { readVerdict } from './answers/verdict.js';

/** If the answer cannot be read, throws an error whose message is meant for the agent. */
export function readStepAnswer(printed: string, step: HeldStep): WorkOutcome {
  const answer = Answer.from(printed);
  return step.kind === 'review' ? readVerdict(answer, step) : readResult(answer, step);
}

/** A price that is part of the work's own JSON must not be counted as usage. */
function isReport(answer: Answer, found: Found): boolean {
  const isAnswer =
    found.place === 'marked' ||
    valuesOf(found, 'memo', 'decision', 'steps', 'goalmet', 'cards', 'artifacts').length > 0;
  return (
    (isAnswer || !hasForeignKeys(found) || valuesOf(found, 'status').length > 0) &&
    (answer.isLast(found) || !isShown(answer, found))
  );
}

function lastUsage(answer: Answer): Usage {
  let usage: Usage = {};
  for (const found of answer.objects()) {
    const used = usageOf(found);
    if (Object.keys(used).length > 0 && isReport(answer, found)) usage = { ...usage, ...used };
  }
  return usage;
}

/** The last `cost` and `tokens` that were printed, even in an answer that cannot be read. */
export function usageIn(printed: string): Usage {
  if (!/cost|tokens/i.test(printed)) return {};
  // A wrapper may have added its count after thinking that was cut off.
  for (const read of [() => Answer.from(printed), () => new Answer(withoutTerminalCodes(printed))]) {
    try {
      return lastUsage(read());
    } catch {}
  }
  return {};
}
