/** The operator's command as a worker and reviewer. */

import { messageOf } from '../errors.js';
import type { WorkHandler } from '../operations/engine.js';
import { readStepAnswer, usageIn } from './answer.js';
import type { CommandOptions } from './commands/containment.js';
import { failureOf, tailOf, wordsIn } from './commands/failure.js';
import { type Exchange, stepHandler } from './commands/step-handler.js';
import { promptOf } from './prompt.js';

const answerOf: Exchange['answerOf'] = (finished, step) => {
  const failure = failureOf(finished);
  if (failure) throw new Error(failure);
  const complaint = tailOf(wordsIn(finished.stderr));
  if (complaint && wordsIn(finished.stdout) === '' && finished.outputs.artifacts.length === 0)
    throw new Error(`The command printed no answer, and on stderr: ${complaint}`);
  try {
    return readStepAnswer(finished.stdout, step);
  } catch (error) {
    throw complaint ? new Error(`${messageOf(error)}\nOn stderr: ${complaint}`) : error;
  }
};

export function execHandler(options: CommandOptions): WorkHandler {
  return stepHandler(options, { promptOf, answerOf, usageIn });
}
