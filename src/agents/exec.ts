/** The operator's command as a worker and reviewer. */

import { messageOf } from '../errors.js';
import type { WorkHandler, WorkOutcome } from '../operations/engine.js';
import type { HeldStep } from '../operations/shapes.js';
import { readStepAnswer, usageIn } from './answer.js';
import { type CommandOptions, ContainedCommand } from './commands/containment.js';
import { namingWithheld } from './commands/environment.js';
import { failureOf, tailOf, wordsIn } from './commands/failure.js';
import { type Outputs, withOutputs } from './commands/output-folder.js';
import type { Finished } from './commands/run-process.js';
import { checkingEdits } from './editing.js';
import { promptOf } from './prompt.js';

/** Throws the reason, if the command failed or its answer cannot be read. */
function answerOf(finished: Finished & { outputs: Outputs }, step: HeldStep): WorkOutcome {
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
}

/** A failure that the command reports has its own reason, so only the withheld variables that it mentions are added. */
function explained(outcome: WorkOutcome, withheld: readonly string[]): WorkOutcome {
  if (typeof outcome === 'string' || 'decision' in outcome || outcome.status !== 'failed') return outcome;
  const { memo = '' } = outcome;
  const mentioned = withheld.filter((name) => memo.includes(name));
  return { ...outcome, memo: namingWithheld(memo, mentioned) };
}

export function execHandler(options: CommandOptions): WorkHandler {
  const command = new ContainedCommand(options);
  const { variables, withheld } = command.environment;
  const handler: WorkHandler = async (step, { signal }) => {
    const finished = await command.runStep(step, promptOf(step), signal);
    try {
      signal.throwIfAborted();
      return withOutputs(explained(answerOf(finished, step), withheld), finished.outputs);
    } catch (error) {
      // Returned and not thrown, so that what the attempt used still counts toward a budget.
      const memo = namingWithheld(messageOf(error), withheld);
      return withOutputs({ status: 'failed', memo, ...usageIn(finished.stdout) }, finished.outputs);
    }
  };
  // The command can set up a repository so that git runs programs, and so git gets no more rights than the command.
  return checkingEdits(handler, options.cwd, { env: variables, confined: (argv) => command.confined(argv) });
}
