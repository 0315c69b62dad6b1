/**
 * Reads the answer of a command or a model. Thinking and terminal codes are removed, the work's own text is never
 * cut, and anything that may be a failure or a rejection is never read as a success or an approval.
 */

import type { WorkOutcome } from '../operations/engine.js';
import type { HeldStep, StepResult } from '../operations/shapes.js';
import type { Usage } from '../rules/mission/reflection.js';
import { parseValue } from '../values/json.js';
import { misfitOf } from '../values/schema.js';
import { isBareQuestion } from './answers/bare-question.js';
import { hasForeignKeys, isShown } from './answers/failure.js';
import { usageOf } from './answers/fields.js';
import { lastValuesIn, textAround } from './answers/json-values.js';
import { Answer, type Found, valuesOf } from './answers/objects.js';
import { declaredIn, readOutput, withStepsMarked } from './answers/output.js';
import { readQuestion } from './answers/question.js';
import { readResult } from './answers/result.js';
import { withoutTerminalCodes } from './answers/terminal.js';
import { givesVerdict, readVerdict } from './answers/verdict.js';
import { isCheck } from './failed-attempt.js';

/** Valid JSON is left as it is, since its strings may hold what looks like thinking or a terminal's codes. */
const exactJson = (printed: string): string | undefined =>
  parseValue(printed.trim()) === undefined ? undefined : printed.trim();

const mayBeOutput = (text: string, { output }: HeldStep): boolean =>
  output !== undefined && misfitOf(output, text, 'output') === undefined;

/** If the answer cannot be read, throws an error whose message is meant for the agent. */
export function readStepAnswer(printed: string, step: HeldStep): WorkOutcome {
  const exact = step.output && exactJson(printed);
  const answer = exact ? new Answer(exact) : Answer.from(printed);
  const question = readQuestion(answer, step);
  if (question) return { ...question, ...usageIn(printed, step) };
  if (isBareQuestion(answer.text, step) && !mayBeOutput(answer.text, step))
    return { status: 'needs_input', question: answer.text.trim() };
  const declared = step.output ? declaredIn(step.output) : new Set();
  const mayJudge = isCheck(step) && !declared.has('decision') && !declared.has('verdict');
  if (step.kind === 'review' || (mayJudge && givesVerdict(answer))) return readVerdict(answer, step);
  if (step.output) return readOutput(answer.text, step, step.output);
  return readResult(step.expands ? new Answer(withStepsMarked(answer.text)) : answer, step);
}

/** The question of a named command that exited with 0, which must be the last thing that it prints. */
export function readPrintedQuestion(printed: string, step: HeldStep): StepResult | undefined {
  const text = withoutTerminalCodes(printed.replace(/^\ufeff/, '')).trimEnd();
  const [last] = lastValuesIn(text);
  return last?.end === text.length ? readQuestion(new Answer(text.slice(last.start)), step) : undefined;
}

/**
 * Reads the output of a named command that exited with 0. Its logs may say anything, so they are only a memo. It gives a
 * result by printing nothing else, or by ending with a marked block or with the data that its step asks for.
 */
export function readPrinted(printed: string, step: HeldStep): WorkOutcome {
  const cleaned = exactJson(printed) ?? withoutTerminalCodes(printed.replace(/^\ufeff/, '')).trimEnd();
  if (step.output) return readOutput(cleaned, step, step.output, ({ text }) => text);
  const text = step.expands ? withStepsMarked(cleaned) : cleaned;
  const [last] = lastValuesIn(text);
  if (!last) return text;
  const logs = textAround(text, last);
  const has = (field: string): boolean => last.text.startsWith('{') && last.text.includes(`"${field}"`);
  const isResult = last.isMarked
    ? last.end === text.length
    : (step.expands && has('steps')) || (logs === '' && ['memo', 'output', 'artifacts'].some(has));
  const result = isResult ? readResult(new Answer(text.slice(last.start, last.end)), step) : text;
  return typeof result === 'string' ? text : { ...result, memo: [logs, result.memo].filter(Boolean).join('\n\n') };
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
export function usageIn(printed: string, step?: HeldStep): Usage {
  const declared = step?.output && declaredIn(step.output);
  if (!/cost|tokens/i.test(printed) || declared?.has('cost') || declared?.has('tokens')) return {};
  // A wrapper may have added its count after thinking that was cut off.
  for (const read of [() => Answer.from(printed), () => new Answer(withoutTerminalCodes(printed))]) {
    try {
      return lastUsage(read());
    } catch {}
  }
  return {};
}
