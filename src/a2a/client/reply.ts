/** Reads a remote agent's reply as a question, a failure, or a step's result or verdict. */

import { type Part, TaskState } from '@a2a-js/sdk';
import { z } from 'zod';
import { readStepAnswer } from '../../agents/answer.js';
import { MARK, marked } from '../../agents/answers/forms.js';
import { cut } from '../../agents/cutting.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { WorkOutcome } from '../../operations/engine.js';
import { askingShape, type HeldStep, type StepResult } from '../../operations/shapes.js';
import { LIMITS } from '../../protocol/limits.js';
import { A2A_TOKEN_VARIABLE } from '../../secrets/variables.js';
import { dataOf, type FilePart, filesOf, textOf } from '../parts.js';
import { quoted } from './faults.js';
import type { Reply } from './remote-task.js';
import type { KeptArtifact } from './task-progress.js';

const choicesSchema = z.object({ choices: askingShape.choices.unwrap().min(1) });

const FAILURES: Partial<Record<TaskState, string>> = {
  [TaskState.TASK_STATE_FAILED]: 'The A2A agent failed at the task.',
  [TaskState.TASK_STATE_REJECTED]: 'The A2A agent rejected the task.',
  [TaskState.TASK_STATE_CANCELED]: 'The task was cancelled at the A2A agent.',
  // It does not become a question, since an answer is signed and shown to the whole room.
  [TaskState.TASK_STATE_AUTH_REQUIRED]: `The A2A agent needs more authorization than it has. Grant it there, or set ${A2A_TOKEN_VARIABLE}, and retry the step.`,
};

const joined = (...texts: string[]): string => texts.filter((text) => text.trim() !== '').join('\n\n');
const wordsOf = (parts: Part[]): string => joined(textOf(parts), ...dataOf(parts).map((data) => JSON.stringify(data)));

export function failureIn({ state, said }: Reply): string | undefined {
  const words = wordsOf(said);
  return FAILURES[state] && `${FAILURES[state]} ${words ? `It said: ${quoted(words)}` : 'It gave no reason.'}`;
}

/** Data that is no list of choices, such as a form to fill in, is shown with the question. */
export function questionIn({ said }: Reply): { question: string; choices?: string[] } {
  const choicesIn = (part: Part) => choicesSchema.safeParse(dataOf([part])[0]).data?.choices;
  const asked = wordsOf(said.filter((part) => !choicesIn(part))) || 'The A2A agent needs input, and did not say what.';
  return {
    question: cut(knownSecrets().mask(asked), LIMITS.questionChars),
    choices: said.map(choicesIn).find(Boolean),
  };
}

function filesOfArtifact({ name, parts }: KeptArtifact): FilePart[] {
  return filesOf(parts).map((file) => ({ ...file, name: file.name ?? (name || undefined) }));
}

export const filesIn = ({ artifacts, said }: Reply): FilePart[] => [
  ...artifacts.flatMap(filesOfArtifact),
  ...filesOf(said),
];

/** Beside artifacts that have text, the last message only says that the task is done, unless it has the result's block. */
function textIn({ artifacts, said }: Reply): string {
  const work = joined(...artifacts.map(({ parts }) => textOf(parts, '')));
  const last = textOf(said);
  return work === '' || (last.includes(MARK) && !work.includes(last)) ? joined(work, last) : work;
}

/** Several data parts are a list. */
function dataIn({ artifacts, said }: Reply): unknown {
  const inArtifacts = artifacts.flatMap(({ parts }) => dataOf(parts));
  const values = inArtifacts.length > 0 ? inArtifacts : dataOf(said);
  return values.length > 1 ? values : values[0];
}

/** Throws if the reply holds nothing, or cannot be read. */
export function outcomeIn(reply: Reply, step: HeldStep): WorkOutcome {
  const read = (...texts: string[]): WorkOutcome => readStepAnswer(knownSecrets().mask(joined(...texts)), step);
  const [text, data] = [textIn(reply), dataIn(reply)];
  if (data === undefined) {
    if (text === '' && filesIn(reply).length === 0) throw new Error('The A2A agent completed the task with no answer.');
    return read(text);
  }
  const json = knownSecrets().mask(JSON.stringify(data));
  if (step.output && step.kind !== 'review') return read(text, marked(`{"output": ${json}}`));
  // With no schema to say what the data is, it may be a verdict or a report of failure.
  const outcome = read(text, json);
  const result = typeof outcome === 'string' ? { memo: outcome } : outcome;
  if ('decision' in result || (result.status ?? 'completed') !== 'completed') return result;
  const { memo = '', output = data as StepResult['output'] } = result;
  return { ...result, output, memo: memo.endsWith(json) ? memo.slice(0, -json.length).trimEnd() : memo };
}
