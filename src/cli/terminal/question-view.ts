import type { Question } from '../../operations/questions.js';
import { LIMITS } from '../../protocol/limits.js';
import { matchingChoice } from '../../rules/chain/questions.js';
import { shortId } from '../ids.js';
import { promptUntil } from './prompt.js';
import { oneLine, quoted, timestamp } from './text.js';

export function questionLines({ id, chain_id, step_id, question, choices, asked_at, queued }: Question): string[] {
  return [
    oneLine(`${shortId(id)}: step "${step_id}" of ${shortId(chain_id)} asked at ${timestamp(asked_at)}`),
    ...quoted(question),
    ...(choices ? [oneLine(`Choices: ${choices.map((choice) => JSON.stringify(choice)).join(', ')}`)] : []),
    ...(queued ? [oneLine(`Your answer waits for the leader: ${queued.answer}`)] : []),
  ];
}

/** An empty line is no answer, and where there are choices nor is anything else. */
export function askForAnswer(question: Question, signal: AbortSignal): Promise<string> {
  const { choices } = question;
  return promptUntil(questionLines(question), choices ? 'Your choice: ' : 'Your answer: ', signal, (typed) => {
    if (choices) return matchingChoice(typed, choices);
    return typed === '' || typed.length > LIMITS.questionChars ? undefined : typed;
  });
}
