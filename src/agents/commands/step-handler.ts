/** The one way in which a command runs on a step, whether it is an agent or a named command. */
import { messageOf } from '../../errors.js';
import type { WorkContext, WorkHandler, WorkOutcome } from '../../operations/engine.js';
import type { HeldStep } from '../../operations/shapes.js';
import type { Usage } from '../../rules/mission/reflection.js';
import { checkingEdits } from '../editing.js';
import { workspaceOf } from '../edits/workspace.js';
import { failedAttempt, isCheck } from '../failed-attempt.js';
import { type CommandOptions, ContainedCommand, type Input } from './containment.js';
import { namingWithheld } from './environment.js';
import { type Outputs, withOutputs } from './output-folder.js';
import type { Finished } from './run-process.js';

export interface Exchange {
  promptOf(step: HeldStep): Input;
  /** Throws the reason, if the command failed or its answer cannot be read. */
  answerOf(finished: Finished & { outputs: Outputs }, step: HeldStep): WorkOutcome;
  /** What an attempt used, when it gave no answer. */
  usageIn?(printed: string, step: HeldStep): Usage;
}

/** A failure that the command reports has its own reason, so only the withheld variables that it mentions are added. */
function explained(outcome: WorkOutcome, withheld: readonly string[]): WorkOutcome {
  if (typeof outcome === 'string' || 'decision' in outcome || outcome.status !== 'failed') return outcome;
  const { memo = '' } = outcome;
  const mentioned = withheld.filter((name) => memo.includes(name));
  return { ...outcome, memo: namingWithheld(memo, mentioned) };
}

/** An exchange that keeps state is given as a function, which makes one for each attempt. */
export function stepHandler(
  options: CommandOptions,
  exchange: Exchange | ((context: WorkContext, command: ContainedCommand) => Exchange),
): WorkHandler {
  const command = new ContainedCommand(options);
  const { variables, withheld } = command.environment;
  const handler: WorkHandler = async (step, context) => {
    const { signal } = context;
    const { promptOf, answerOf, usageIn } = typeof exchange === 'function' ? exchange(context, command) : exchange;
    const finished = await command.runStep(step, promptOf(step), context);
    const { outputs, stdout } = finished;
    try {
      signal.throwIfAborted();
      if (outputs.fault !== undefined && isCheck(step)) throw new Error(outputs.fault);
      return withOutputs(explained(answerOf(finished, step), withheld), outputs);
    } catch (error) {
      const memo = namingWithheld(messageOf(error), withheld);
      return withOutputs(failedAttempt(step, memo, usageIn?.(stdout, step)), outputs);
    }
  };
  // The command can set up a repository so that git runs programs, and so git gets no more rights than the command.
  const confined = (argv: readonly string[]): string[] => {
    const workspace = options.strict && workspaceOf(command.cwd);
    return command.confined(argv, workspace && { writable: [workspace.root, workspace.records] });
  };
  return checkingEdits(handler, options.cwd, { env: variables, confined });
}
